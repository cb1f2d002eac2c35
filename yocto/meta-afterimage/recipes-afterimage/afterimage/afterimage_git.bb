SUMMARY = "Remembers the last minute of a screen and answers questions about it"
DESCRIPTION = "The service, with all that board/install puts beside it for a root with two slots."
LICENSE = "Apache-2.0"
LIC_FILES_CHKSUM = "file://LICENSE;md5=3b83ef96387f14655fc854ddc3c6bd57"

DEPENDS = "alsa-lib clang-native gstreamer1.0 gstreamer1.0-plugins-base libxkbcommon"

inherit afterimage_checkout cargo pkgconfig useradd

# Cargo refuses a manifest whose benchmark is missing, though it does not build it.
AFTERIMAGE_FILES = "Cargo.lock Cargo.toml LICENSE benches board src systemd"
# These are expanded at once, so that the values go into the tasks' hashes.
AFTERIMAGE_CRATES := "${@afterimage_crates(d)}"
PV := "${@afterimage_version(d)}"
SRC_URI += "${AFTERIMAGE_CRATES}"

# bindgen reads the headers of V4L2.
export LIBCLANG_PATH = "${STAGING_LIBDIR_NATIVE}"
export BINDGEN_EXTRA_CLANG_ARGS = "--target=${TARGET_SYS} --sysroot=${STAGING_DIR_TARGET}"
# Packaging strips the binary, after it has set the debug symbols aside.
export CARGO_PROFILE_RELEASE_STRIP = "none"
# The C of some crates is compiled outside ${S}, and would carry the build folder's name.
CFLAGS += "-ffile-prefix-map=${CARGO_HOME}=${TARGET_DBGSRC_DIR}/cargo_home"

# The root is read-only, so systemd-sysusers cannot add these at boot. The numbers are fixed because
# the data partition outlives every update.
USERADD_PACKAGES = "${PN}"
GROUPADD_PARAM:${PN} = "--system --gid 400 afterimage; --system --gid 401 gpio"
USERADD_PARAM:${PN} = "--system --uid 400 --gid afterimage --comment Afterimage --no-create-home --home-dir ${localstatedir}/lib/afterimage --shell /sbin/nologin afterimage"

do_install() {
    DESTDIR="${D}" sh "${S}/board/install" --image "${B}/target/${CARGO_TARGET_SUBDIR}/afterimage"
}

FILES:${PN} += "${nonarch_libdir}/systemd ${nonarch_libdir}/sysusers.d ${nonarch_libdir}/udev"

# Each plugin is a package. Those that the code does not name are for decodebin, which picks the
# demuxers and decoders of an imported file.
RDEPENDS:${PN} += "\
    gstreamer1.0 \
    gstreamer1.0-libav \
    gstreamer1.0-plugins-bad-mpegpsdemux \
    gstreamer1.0-plugins-bad-mpegtsdemux \
    gstreamer1.0-plugins-bad-openh264 \
    gstreamer1.0-plugins-bad-videoparsersbad \
    gstreamer1.0-plugins-base-app \
    gstreamer1.0-plugins-base-audioconvert \
    gstreamer1.0-plugins-base-audioresample \
    gstreamer1.0-plugins-base-opus \
    gstreamer1.0-plugins-base-playback \
    gstreamer1.0-plugins-base-typefindfunctions \
    gstreamer1.0-plugins-base-videoconvertscale \
    gstreamer1.0-plugins-base-vorbis \
    gstreamer1.0-plugins-good-audioparsers \
    gstreamer1.0-plugins-good-avi \
    gstreamer1.0-plugins-good-deinterlace \
    gstreamer1.0-plugins-good-flv \
    gstreamer1.0-plugins-good-isomp4 \
    gstreamer1.0-plugins-good-jpeg \
    gstreamer1.0-plugins-good-matroska \
    gstreamer1.0-plugins-good-video4linux2 \
    gstreamer1.0-plugins-good-videocrop \
    gstreamer1.0-plugins-good-videofilter \
    gstreamer1.0-plugins-ugly-x264 \
"

# The service also loads or runs these.
AFTERIMAGE_OCR_LANGUAGES ?= "deu fra ita nld por spa"
AFTERIMAGE_OCR_PACKAGES = "${@' '.join('tesseract-lang-' + code.replace('_', '-') for code in d.getVar('AFTERIMAGE_OCR_LANGUAGES').split())}"
RDEPENDS:${PN} += "${AFTERIMAGE_OCR_PACKAGES} alsa-conf ca-certificates espeak-ng tesseract tesseract-lang-eng tzdata"
# These hold the keyboard layouts, and what their dead keys make.
RDEPENDS:${PN} += "libx11-compose-data xkeyboard-config"
# The vault needs these for PDFs. The fonts replace those that a PDF does not embed.
RDEPENDS:${PN} += "liberation-fonts poppler"

# The scripts in board/image run these.
RDEPENDS:${PN} += "\
    coreutils \
    e2fsprogs-e2fsck \
    e2fsprogs-mke2fs \
    e2fsprogs-resize2fs \
    libubootenv-bin \
    rauc \
    rauc-service \
    util-linux-partx \
    util-linux-sfdisk \
"
