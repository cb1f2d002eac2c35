# This class is for recipes that build from the project's checkout, including uncommitted changes.
#
# AFTERIMAGE_FILES names files and folders of the checkout, which appear under ${S}. BitBake hashes
# their content, so a change to one rebuilds the recipe.

# nooelint: oelint.vars.fileextrapaths,oelint.vars.outofcontext
FILESEXTRAPATHS:prepend := "${AFTERIMAGE_CHECKOUT}:"

SRC_URI = "${@' '.join('file://%s;subdir=${BP}' % name for name in d.getVar('AFTERIMAGE_FILES').split())}"

# BitBake would otherwise keep what it once parsed from these. The functions below cannot say so
# themselves, because an immediate expansion gives them a copy of the data.
# nooelint: oelint.task.noanonpython
python () {
    for name in ("Cargo.toml", "Cargo.lock"):
        bb.parse.mark_dependency(d, os.path.join(d.getVar("AFTERIMAGE_CHECKOUT"), name))
}

# Returns the `key = "value"` lines of each table with this header. BitBake still supports Pythons
# that have no TOML parser.
def afterimage_tables(d, name, header):
    import re

    with open(os.path.join(d.getVar("AFTERIMAGE_CHECKOUT"), name), encoding="utf-8") as file:
        tables = re.split(r"^(?=\[)", file.read(), flags=re.MULTILINE)
    pair = re.compile(r'^([\w-]+) = "(.*)"$', re.MULTILINE)
    return [dict(pair.findall(table)) for table in tables if table.startswith(header)]

def afterimage_version(d):
    return afterimage_tables(d, "Cargo.toml", "[workspace.package]")[0]["version"]

# Returns a URI for each crate of Cargo.lock, with its checksum.
def afterimage_crates(d):
    crates = [crate for crate in afterimage_tables(d, "Cargo.lock", "[[package]]") if "source" in crate]
    for crate in crates:
        if crate["source"] != "registry+https://github.com/rust-lang/crates.io-index":
            bb.fatal("Cargo.lock takes %(name)s from %(source)s, but only crates.io can be fetched" % crate)
    return " ".join("crate://crates.io/%(name)s/%(version)s;sha256sum=%(checksum)s" % crate for crate in crates)
