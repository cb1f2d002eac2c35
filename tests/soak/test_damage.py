"""The service recovers from a corrupt database."""

from collections.abc import Callable
from contextlib import suppress
from random import Random

import pytest
from hil import durability
from hil.waiting import eventually

import media
from client import CONNECTION_ERRORS, ApiError
from conftest import RecordProperty, ServiceFactory
from service import DATABASE, Service

PAGE_BYTES = 4096
CORRUPTED_PAGES = 12

Corruption = Callable[[bytes, Random], bytes]

CORRUPTIONS: dict[str, Corruption] = {
    "header": lambda file, rng: rng.randbytes(PAGE_BYTES) + file[PAGE_BYTES:],
    "zeroed": lambda file, _: bytes(len(file)),
    "cut_short": lambda file, _: file[: len(file) // 2],
    "all_but_the_header": lambda file, rng: file[:PAGE_BYTES] + rng.randbytes(len(file) - PAGE_BYTES),
}


def populated_service(make_service: ServiceFactory) -> tuple[Service, list[durability.Check]]:
    """Returns a stopped service whose data is all in the main database file, and its checks."""
    service = make_service()
    api = service.start()
    api.import_video(media.desktop(6))
    checks = [check for writer in durability.WRITERS for check in writer(api, writer.__name__)]
    service.stop()
    with service.database() as database:
        database.execute("SELECT count(*) FROM sqlite_schema")
    assert not (service.data / f"{DATABASE}-wal").exists()
    return service, checks


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_a_corrupt_database_is_quarantined_with_its_files(
    make_service: ServiceFactory, rng: Random, corruption: str
) -> None:
    service, _ = populated_service(make_service)
    damaged = CORRUPTIONS[corruption]((service.data / DATABASE).read_bytes(), rng)
    (service.data / DATABASE).write_bytes(damaged)
    files = [file for folder in ("vault", "recordings") for file in (service.data / folder).rglob("*")]
    contents = {file.read_bytes() for file in files if file.is_file()}

    api = service.start()
    store = api.status()["store"]
    assert "damaged" in store["error"] and store["set_aside"] in service.log.read_text()
    assert (service.data / store["set_aside"] / DATABASE).read_bytes() == damaged
    api.import_video(media.desktop(4))
    for writer in durability.WRITERS:
        for check in writer(api, f"new{writer.__name__}"):
            check(api)

    service.stop()
    assert service.start().status()["store"] == store
    remaining = {file.read_bytes() for file in service.data.rglob("*") if file.is_file()}
    assert len(contents - remaining) == 0, "documents or video of the damaged database were deleted"


def test_one_bad_page_anywhere_never_keeps_the_service_down(
    make_service: ServiceFactory, rng: Random, record_property: RecordProperty
) -> None:
    """Corruption that the service finds quarantines the database.

    Other corruption must be harmless.
    """
    original, _ = populated_service(make_service)
    file = (original.data / DATABASE).read_bytes()
    set_aside = 0
    for page in rng.sample(range(1, len(file) // PAGE_BYTES), CORRUPTED_PAGES):
        service = make_service()
        service.data.mkdir(mode=0o700)
        (service.data / DATABASE).write_bytes(
            file[: page * PAGE_BYTES] + rng.randbytes(PAGE_BYTES) + file[(page + 1) * PAGE_BYTES :]
        )
        service.start()

        def works(service: Service = service, rng: Random = rng) -> bool:
            with suppress(ApiError, *CONNECTION_ERRORS):
                api = service.await_start()
                for writer in (durability.memory, durability.task, durability.message, durability.document):
                    for check in writer(api, f"word{rng.getrandbits(40)}"):
                        check(api)
                return True
            return False

        eventually(f"the service to work, with page {page + 1} damaged", works, seconds=60)
        set_aside += "set_aside" in service.await_start().status()["store"]
        service.kill()
    record_property("set aside", f"{set_aside} of {CORRUPTED_PAGES}")
