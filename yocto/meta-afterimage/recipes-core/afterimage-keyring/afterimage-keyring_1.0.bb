SUMMARY = "The certificate of the owner's update key"
DESCRIPTION = "RAUC installs only bundles that this key has signed. The private half stays with the owner."
LICENSE = "Apache-2.0"
LIC_FILES_CHKSUM = "file://${COMMON_LICENSE_DIR}/Apache-2.0;md5=89aea4e17d99a7cacdbeed46a0096b10"

# nooelint: oelint.vars.fileextrapaths,oelint.vars.outofcontext
FILESEXTRAPATHS:prepend := "${AFTERIMAGE_KEYS}:"
SRC_URI = "file://certificate.pem"

S = "${UNPACKDIR}"

inherit allarch

do_install() {
    install -D -m 644 "${S}/certificate.pem" "${D}${sysconfdir}/rauc/keyring.pem"
}

# This replaces meta-rauc's example. system.conf comes with the service.
RPROVIDES:${PN} += "virtual-rauc-conf"
