# These are the fast models of the same release, which Debian ships and every test uses. The
# standard English model is five times the size.
# nooelint: oelint.append.protvars.LIC_FILES_CHKSUM
LIC_FILES_CHKSUM:afterimage-os = "file://${COMMON_LICENSE_DIR}/Apache-2.0;md5=89aea4e17d99a7cacdbeed46a0096b10"
SRC_URI:afterimage-os = "git://github.com/tesseract-ocr/tessdata_fast.git;branch=main;protocol=https"
# nooelint: oelint.append.protvars.SRCREV
SRCREV:afterimage-os = "65727574dfcd264acbb0c3e07860e4e9e9b22185"
