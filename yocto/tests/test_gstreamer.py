"""Every GStreamer element that the service can choose is in the image.

This machine's GStreamer tells which plugin holds an element, and Yocto names each plugin's package
after its source module and its library.
"""

import os
import re
import subprocess
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
from conftest import PROJECT, Layer

# These elements exist only where a device offers them, so this machine cannot be asked.
DEVICE_ELEMENT = re.compile(r"v4l2\w+(enc|dec)")
ELEMENT_NAME = re.compile(r"av(dec|enc)_\w+|\w{2,}(enc|dec|mux|parse|convert|bin|src|sink)")
# Comments and characters are matched only so that a quote in one starts no string.
STRINGS = re.compile(r"""//[^\n]*|'(?:\\.|[^'\\])'|"((?:\\.|[^"\\])*)\"""", re.DOTALL)


class Plugin(NamedTuple):
    package: str
    library: Path


def inspect(*arguments: str) -> str:
    environment = os.environ | {"GST_INSPECT_NO_COLORS": "1", "LC_ALL": "C"}
    return subprocess.check_output(["gst-inspect-1.0", *arguments], env=environment, text=True)


@cache
def plugin_names() -> dict[str, str]:
    """Maps each element to its plugin's name."""
    listed = re.findall(r"^(\w+): +([\w-]+): ", inspect(), re.MULTILINE)
    return {element: plugin for plugin, element in listed}


@cache
def plugin(name: str) -> Plugin:
    details = dict(
        re.findall(r"^  (Filename|Source module) +(.*)", inspect("--plugin", name), re.MULTILINE)
    )
    library = Path(details["Filename"])
    module = details["Source module"]
    recipe = "gstreamer1.0" + module.removeprefix("gstreamer").removeprefix("gst")
    is_split = module.startswith("gst-plugins-")
    return Plugin(
        f"{recipe}-{library.stem.removeprefix('libgst')}" if is_split else recipe, library
    )


def package_of(element: str) -> str:
    if DEVICE_ELEMENT.fullmatch(element):
        return plugin("video4linux2").package
    assert element in plugin_names(), f"this machine's GStreamer does not know {element}"
    return plugin(plugin_names()[element]).package


def elements_in(source: str) -> set[str]:
    """Finds each step of a pipeline description, and each string that is only an element's name."""
    shipped = source.split("#[cfg(test)]\nmod tests {")[0]
    found = set()
    for text in filter(None, STRINGS.findall(shipped)):
        steps = re.split(r"(?:^|\s)!(?:\s|$)", text)
        for step in steps:
            first = re.match(r"\s*([a-z][\w-]*)(?=\s|$)", step)
            if first and (len(steps) > 1 or is_an_element(first[1], text)):
                found.add(first[1])
    return found


def is_an_element(word: str, text: str) -> bool:
    is_alone_or_has_properties = re.fullmatch(rf"{word}(\s+\S+=.*)?", text, re.DOTALL)
    return bool(
        is_alone_or_has_properties and (word in plugin_names() or ELEMENT_NAME.fullmatch(word))
    )


def elements_in_the_source() -> set[str]:
    files = (
        file
        for file in PROJECT.glob("src/**/*.rs")
        if "tests" not in str(file.relative_to(PROJECT))
    )
    sources = {file: file.read_text() for file in files}
    folders = {PROJECT / "src/devices/src/media", PROJECT / "src/devices/src/video"}
    assert all(folder.is_dir() for folder in folders)
    users = (
        text for file, text in sources.items() if folders & set(file.parents) or "gstreamer" in text
    )
    return set().union(*map(elements_in, users))


@pytest.fixture
def packages(layer: Layer) -> set[str]:
    assert "afterimage" in layer.recipe("afterimage-image")["IMAGE_INSTALL"].split()
    return set(layer.recipe("afterimage")["RDEPENDS:${PN}"].split())


def test_elements_are_found_however_the_source_names_them() -> None:
    source = r"""
        // "flacenc ! fakesink"
        let quote = '"';
        build(&format!("filesrc name=input ! {steps} ! video/x-raw,format=I420 \
            ! unheardof ! appsink sync=false"));
        let encode = "x264enc speed-preset=ultrafast";
        make(["avdec_h264", "nosuchdec", "tee", "output", "the queue is full!", "queue is full"]);
    """
    expected = {"filesrc", "unheardof", "appsink", "x264enc", "avdec_h264", "nosuchdec", "tee"}
    assert elements_in(source) == expected


def test_each_element_that_the_source_names_is_in_the_image(packages: set[str]) -> None:
    elements = elements_in_the_source()
    assert {"v4l2h264enc", "x264enc", "openh264dec", "jpegdec", "mp4mux", "videocrop"} <= elements

    needed = {element: package_of(element) for element in elements}
    assert {
        element: package for element, package in needed.items() if package not in packages
    } == {}


@pytest.mark.parametrize(
    ("container", "video", "audio"),
    [
        ("mp4", "libx264", "aac"),
        ("mp4", "libx265", "aac"),
        ("mov", "prores", "pcm_s16le"),
        ("mov", "mjpeg", "alac"),
        ("mkv", "libx264", "libmp3lame"),
        ("mkv", "mpeg4", "flac"),
        ("avi", "mpeg4", "libmp3lame"),
        ("flv", "libx264", "aac"),
        ("ts", "libx264", "ac3"),
        ("webm", "libvpx", "libvorbis"),
        ("webm", "libvpx-vp9", "libopus"),
    ],
)
def test_the_images_plugins_alone_decode_a_file(
    packages: set[str], tmp_path: Path, container: str, video: str, audio: str
) -> None:
    """decodebin chooses these elements by the file, so no source names them."""
    plugins = tmp_path / "plugins"
    plugins.mkdir()
    for name in set(plugin_names().values()) | {"typefindfunctions"}:
        is_candidate = name == "coreelements" or any(
            package.endswith(f"-{name}") for package in packages
        )
        if is_candidate and plugin(name).package in packages:
            (plugins / plugin(name).library.name).symlink_to(plugin(name).library)

    file = tmp_path / f"sample.{container}"
    sources = (
        "-f",
        "lavfi",
        "-i",
        "testsrc=size=64x64",
        "-f",
        "lavfi",
        "-i",
        "sine=sample_rate=48000",
    )
    codecs = ("-t", "0.2", "-c:v", video, "-c:a", audio)
    subprocess.run(["ffmpeg", "-loglevel", "error", *sources, *codecs, file], check=True)

    sink = f"filesink async=false buffer-mode=unbuffered location={tmp_path}"
    pipeline = f"""filesrc location={file} ! decodebin name=decoder
        decoder. ! video/x-raw ! queue ! videoconvert ! {sink}/video.raw
        decoder. ! audio/x-raw ! queue ! audioconvert ! {sink}/audio.raw"""
    environment = {"PATH": os.environ["PATH"], "HOME": tmp_path, "GST_PLUGIN_SYSTEM_PATH": plugins}

    def decoded() -> set[str]:
        return {raw.stem for raw in tmp_path.glob("*.raw") if raw.stat().st_size}

    # gst-launch can miss the end of so short a file, so it is not waited for.
    with subprocess.Popen(["gst-launch-1.0", "-q", *pipeline.split()], env=environment) as launch:
        deadline = time.monotonic() + 60
        while len(decoded()) < 2 and launch.poll() is None and time.monotonic() < deadline:
            time.sleep(0.02)
        launch.kill()
    assert decoded() == {"video", "audio"}
