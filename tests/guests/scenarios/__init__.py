"""Each scenario is a guest, a goal for a model, a script that reaches the goal, and a check in the guest."""

from . import boot_menu, boot_order, form, grub_entry, installer

SCENARIOS = {
    "boot_order": boot_order.SCENARIO,
    "boot_menu": boot_menu.SCENARIO,
    "grub_entry": grub_entry.SCENARIO,
    "installer": installer.SCENARIO,
    "form": form.SCENARIO,
}
