SUMMARY = "Our files on the boot partition"
DESCRIPTION = "config.txt for the board, the kernel's arguments, U-Boot's script and the settings file."
LICENSE = "Apache-2.0"
LIC_FILES_CHKSUM = "file://${COMMON_LICENSE_DIR}/Apache-2.0;md5=89aea4e17d99a7cacdbeed46a0096b10"

DEPENDS = "u-boot-mkimage-native"
PROVIDES = "u-boot-default-script"

inherit afterimage_checkout deploy nopackages

AFTERIMAGE_FILES = "board"
SRC_URI += "file://cmdline.txt file://config.txt"

B = "${WORKDIR}/build"
INHIBIT_DEFAULT_DEPS = "1"
PACKAGE_ARCH = "${MACHINE_ARCH}"

do_compile() {
    cat "${UNPACKDIR}/config.txt" "${S}/board/${AFTERIMAGE_BOARD}/config.txt" >config.txt
    cat "${S}/board/u-boot/pi.cmd" "${S}/board/u-boot/slots.cmd" >boot.cmd
    mkimage -A arm64 -T script -C none -n Afterimage -d boot.cmd boot.scr
    # This wipes the try counters that a used card still holds. Zeros would be a hole, which
    # bmaptool skips.
    head -c 4096 /dev/zero | tr '\0' '\377' >afterimage-tries.bin
}

do_deploy() {
    install -D -m 644 -t "${DEPLOYDIR}/afterimage-boot" \
        boot.scr config.txt "${UNPACKDIR}/cmdline.txt" "${S}/board/afterimage.txt"
    install -m 644 afterimage-tries.bin "${DEPLOYDIR}"
}

addtask deploy after do_compile before do_build
