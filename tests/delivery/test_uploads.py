"""Uploads to real servers: the file arrives whole, or the earlier one stays."""

import socket
import threading

import pytest

from bcdesk.delivery import ftp
from bcdesk.model.errors import BcdeskError, Cancelled
from bcdesk.model.events import Waiting
from bcdesk.project import Project
from tests.delivery.conftest import CONTENT, files_on
from tests.support.file_servers import PASSWORD

EARLIER = {"out.csv": b"earlier"}
each_protocol = pytest.mark.parametrize("scheme", ["ftp", "ftps", "sftp"])


def with_earlier_file(server):
    (server.folder / "out.csv").write_bytes(b"earlier")
    return server


def failure_of(send, url, **limits):
    with pytest.raises(BcdeskError) as caught:
        send(url, **limits)
    return caught.value


def retries(send):
    return sum(isinstance(event, Waiting) for event in send.events)


@each_protocol
def test_a_file_arrives_in_new_folders_and_is_replaced(start, send, scheme):
    server = start(scheme)

    send(server.url("new/Größe%20x/out.csv"))
    assert files_on(server) == {"new/Größe x/out.csv": CONTENT}
    send.path.write_bytes(b"")
    send(server.url("new/Größe%20x/out.csv"))

    assert files_on(server) == {"new/Größe x/out.csv": b""}
    assert send.events == []


def test_nobody_sees_half_a_file(start, send):
    server, seen = with_earlier_file(start("ftp")), set()
    server.on_write = lambda: seen.add((server.folder / "out.csv").read_bytes())

    send(server.url("out.csv"))

    assert (seen, files_on(server)) == ({b"earlier"}, {"out.csv": CONTENT})


@each_protocol
def test_a_full_disk_leaves_the_earlier_file_and_nothing_else(start, send, monkeypatch, scheme):
    server = with_earlier_file(start(scheme))
    if scheme == "sftp":
        server.configure("trap '' XFSZ; ulimit -f 100")
    else:
        server.room = 50_000
    monkeypatch.setattr(ftp, "_REPLY_SECONDS", 0.1)

    assert "free space" in failure_of(send, server.url("out.csv")).next_step
    assert files_on(server) == EARLIER


def test_a_server_that_says_it_is_full_is_not_tried_again(start, send):
    server = start("ftp")
    server.on_command = lambda command, _: "452 Insufficient storage" if command == "STOR" else None

    assert (failure_of(send, server.url("out.csv")).code, retries(send)) == ("delivery.no_space", 0)


def test_a_server_that_stores_less_than_it_was_sent_is_found_out(start, send):
    server = with_earlier_file(start("ftp"))
    server.room, server.hides_full_disk = 100_000, True

    assert failure_of(send, server.url("out.csv")).code == "delivery.incomplete"
    assert files_on(server) == EARLIER


def test_a_server_that_tells_no_size_gets_the_file_with_a_warning(start, send):
    server = start("ftp")
    server.on_command = lambda command, _: "502 Not implemented" if command in ("SIZE", "MLSD", "OPTS") else None

    send(server.url("out.csv"))

    assert files_on(server) == {"out.csv": CONTENT}
    assert "not checked" in send.warnings


@pytest.mark.parametrize("drops", [1, 2])
def test_an_sftp_connection_that_drops_is_tried_again_a_few_times(start, send, drops):
    server = with_earlier_file(start("sftp"))
    server.drop_after += [700_000] * drops

    if drops == 1:
        send(server.url("out.csv"), upload_retries=1)
    else:
        assert failure_of(send, server.url("out.csv"), upload_retries=1).code == "delivery.connection"

    assert (files_on(server), retries(send)) == ({"out.csv": CONTENT} if drops == 1 else EARLIER, 1)


@pytest.mark.parametrize("scheme", ["ftp", "ftps"])
def test_an_ftp_connection_that_drops_in_the_transfer_is_tried_again(start, send, scheme):
    server = with_earlier_file(start(scheme))
    server.drop_at_write = 2

    send(server.url("out.csv"))

    assert (files_on(server), retries(send)) == ({"out.csv": CONTENT}, 1)


@pytest.mark.parametrize("retry", [0, 1])
def test_a_drop_at_any_command_leaves_one_whole_file_where_rename_does_not_replace(start, send, retry):
    server = with_earlier_file(start("ftp"))
    server.overwrites = False
    send(server.url("out.csv"))
    assert files_on(server) == {"out.csv": CONTENT}

    for number in range(1, len(server.commands)):
        with_earlier_file(server).commands = []
        server.on_command = lambda *_, number=number: "drop" if len(server.commands) == number else None
        try:
            send(server.url("out.csv"), upload_retries=retry)
        except BcdeskError:
            assert (retry, files_on(server)) == (0, EARLIER), server.commands
        else:
            assert files_on(server) == {"out.csv": CONTENT}, server.commands


def test_an_sftp_server_without_the_replacing_rename(start, send):
    server = with_earlier_file(start("sftp"))
    server.configure(options="-P posix-rename")

    send(server.url("out.csv"))

    assert files_on(server) == {"out.csv": CONTENT}


def test_the_earlier_file_is_put_back_if_the_new_one_cannot_take_its_place(start, send):
    server = with_earlier_file(start("ftp"))
    server.on_command = lambda command, name: "550 No" if command == "RNFR" and name.endswith(".tmp") else None

    assert failure_of(send, server.url("out.csv")).code == "delivery.refused"
    assert files_on(server) == EARLIER


def test_an_earlier_file_that_cannot_be_put_back_is_kept_and_named(start, send):
    server = with_earlier_file(start("ftp"))
    server.on_command = lambda command, name: "550 No" if (command, name) == ("RNTO", "out.csv") else None

    failure_of(send, server.url("out.csv"))

    (name,) = (name for name, content in files_on(server).items() if content == b"earlier")
    assert f"It is {name}." in send.warnings


@pytest.mark.parametrize("scheme", ["ftp", "sftp"])
def test_a_folder_is_never_replaced(start, send, scheme):
    server = start(scheme)
    (server.folder / "out.csv").mkdir()
    (server.folder / "out.csv/kept").write_bytes(b"kept")

    assert failure_of(send, server.url("out.csv")).code == "delivery.refused"
    assert files_on(server) == {"out.csv/kept": b"kept"}


def test_only_this_files_abandoned_scratch_files_are_deleted(start, send):
    server, stored = start("ftp"), []
    server.on_command = lambda command, name: stored.append(name) if command == "STOR" else None
    send(server.url("out.csv"))
    _, digest, _, rest = stored[0].split("-")
    kept = [stored[0], f".bcdesk-00000000-1000-{rest}", "other.tmp"]
    for name in (f".bcdesk-{digest}-1000-{rest}", *kept):
        (server.folder / name).touch()

    send(server.url("out.csv"))

    assert set(files_on(server)) == {"out.csv", *kept}


def test_a_cancel_removes_the_scratch_file(start, send):
    server = with_earlier_file(start("ftp"))
    server.on_write = send.control.cancel

    assert isinstance(failure_of(send, server.url("out.csv"), upload_cancel_seconds=60), Cancelled)
    assert files_on(server) == EARLIER


@pytest.mark.parametrize("scheme", ["ftp", "sftp"])
def test_a_silent_server_times_out(send, monkeypatch, scheme):
    monkeypatch.setenv("BCDESK_EXPORT_SECRET", PASSWORD)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"{scheme}://anna@127.0.0.1:{silent.getsockname()[1]}/out.csv"
        error = failure_of(send, url, upload_timeout_seconds=0.05, upload_retries=1)

    assert (error.code, retries(send)) == ("delivery.connection", 1)
    assert "timed out" in error.what


def test_a_cancel_does_not_wait_for_a_silent_server(start, send):
    server, answers = start("ftp"), threading.Event()
    server.on_command = lambda *_: (send.control.cancel(), answers.wait(), "drop")[-1]

    try:
        assert isinstance(failure_of(send, server.url("out.csv"), upload_cancel_seconds=0), Cancelled)
    finally:
        answers.set()


def test_a_wrong_password_is_tried_once_and_never_shown(start, send, monkeypatch):
    server = start("ftp")
    server.on_command = lambda command, text: f"530 {text} is wrong" if command == "PASS" else None
    monkeypatch.setenv("BCDESK_EXPORT_SECRET", "another password")

    error = failure_of(send, server.url("out.csv"))

    assert (error.code, server.commands.count("PASS")) == ("delivery.login", 1)
    assert "530 *** is wrong" in error.what


@pytest.mark.parametrize("implicit", [False, True])
def test_the_data_connection_resumes_the_tls_session(start, send, monkeypatch, implicit):
    server = start("ftps", implicit=implicit)
    if implicit:
        monkeypatch.setattr(ftp, "IMPLICIT_TLS_PORT", server.port)

    send(server.url("out.csv"))

    assert set(server.sessions) == {True}


@pytest.mark.parametrize("fault", ["issuer", "name"])
def test_an_untrusted_certificate_gets_no_password(start, send, fault):
    server = start("ftps", "127.0.0.1" if fault == "issuer" else "other.example")
    if fault == "issuer":
        send.project = Project.open(send.project.folder)

    assert failure_of(send, server.url("out.csv")).code == "delivery.certificate"
    assert server.commands == ["AUTH"]


def test_ftps_never_falls_back_to_plain_ftp(start, send, monkeypatch):
    server = start("ftp")
    monkeypatch.setenv("BCDESK_EXPORT_SECRET", PASSWORD)

    assert failure_of(send, server.url("out.csv").replace("ftp:", "ftps:")).code == "delivery.tls"
    assert server.commands == ["AUTH"]


def test_a_cancelled_sftp_upload_removes_the_scratch_file(start, send, monkeypatch):
    server, check = with_earlier_file(start("sftp")), send.control.check

    def cancel_once_something_has_arrived():
        if sum(map(len, files_on(server).values())) > len(b"earlier"):
            send.control.cancel()
        check()

    monkeypatch.setattr(send.control, "check", cancel_once_something_has_arrived)

    assert isinstance(failure_of(send, server.url("out.csv"), upload_cancel_seconds=60), Cancelled)
    assert files_on(server) == EARLIER
