SUMMARY = "Afterimage's card"
DESCRIPTION = "A boot partition, two read-only slots that hold the same system, and a data partition."
LICENSE = "Apache-2.0"

inherit image

# No feature that allows a login is here, so root has no password that works.
IMAGE_FEATURES += "read-only-rootfs"
IMAGE_LINGUAS = ""

IMAGE_INSTALL = "\
    afterimage \
    afterimage-keyring \
    afterimage-system \
    kernel-image \
    kernel-modules \
    linux-firmware-rpidistro-bcm43455 \
    linux-firmware-rpidistro-bcm43456 \
    packagegroup-core-boot \
    wireless-regdb-static \
"
# These are for an owner who logs in, and for the physical rig.
IMAGE_INSTALL += "alsa-utils-amixer alsa-utils-aplay curl iproute2 procps util-linux"

# The first would mark a slot good whatever became of the service. The second has its own fw_env.config.
BAD_RECOMMENDATIONS += "rauc-mark-good u-boot-env"

IMAGE_FSTYPES = "ext4 wic wic.bmap"
# This is a slot's size in afterimage.wks, in KiB. It cannot change on cards that are in use.
IMAGE_ROOTFS_MAXSIZE = "1048576"
IMAGE_OVERHEAD_FACTOR = "1.2"

WKS_FILE = "afterimage.wks"
WKS_FILE_DEPENDS_BOOTLOADERS:aarch64 = ""
# The units mount the other partitions, once they have checked them.
WIC_CREATE_EXTRA_ARGS = "--no-fstab-update"

# Only the firmware is taken from meta-raspberrypi. config.txt and cmdline.txt are ours.
IMAGE_BOOT_FILES = "\
    ${BOOTFILES_DIR_NAME}/start4*.elf \
    ${BOOTFILES_DIR_NAME}/fixup4*.dat \
    ${@make_dtb_boot_files(d)} \
    u-boot.bin \
    afterimage-boot/* \
"
do_image_wic[depends] += "afterimage-boot:do_deploy u-boot:do_deploy"

ROOTFS_POSTPROCESS_COMMAND += "afterimage_finish_root"

afterimage_finish_root[doc] = "Makes the changes to the root that depend on the board, or that no package owns"
afterimage_finish_root() {
    # These mount points cannot be made later. The rig mounts its configuration over the second.
    install -d "${IMAGE_ROOTFS}/data" "${IMAGE_ROOTFS}${sysconfdir}/afterimage"
    ln -sfn /data/system/localtime "${IMAGE_ROOTFS}${sysconfdir}/localtime"
    sed -i 's/@COMPATIBLE@/${AFTERIMAGE_COMPATIBLE}/' "${IMAGE_ROOTFS}${sysconfdir}/rauc/system.conf"

    for unit in rauc-mark-good.service sshd.socket; do
        [ ! -e "${IMAGE_ROOTFS}${systemd_system_unitdir}/$unit" ] || bbfatal "$unit must not be in the image"
    done
}
