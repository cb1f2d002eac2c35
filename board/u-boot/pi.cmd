# Sets how a Raspberry Pi starts the kernel of a slot. slots.cmd follows this in the boot script.

# The firmware has applied config.txt's overlays to this tree, and put cmdline.txt in it.
fdt addr ${fdt_addr}
fdt get value board_arguments /chosen bootargs

setenv start_kernel 'load ${devtype} ${devnum}:${slot_partition} ${kernel_addr_r} /boot/Image && booti ${kernel_addr_r} - ${fdt_addr}'
