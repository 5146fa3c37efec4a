"""Real FTP, FTPS and SFTP servers on loopback, with the faults that a test gives them."""

import errno
import getpass
import os
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.filesystems import AbstractedFS
from pyftpdlib.handlers import FTPHandler, TLS_FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

PASSWORD = "s3cret p@ss/word"


def key_file(key, passphrase="", form=forms.PrivateFormat.OpenSSH):
    lock = forms.BestAvailableEncryption(passphrase.encode()) if passphrase else forms.NoEncryption()
    return key.private_bytes(forms.Encoding.PEM, form, lock).decode()


class _Disk:
    """A file on a disk that has room for so many bytes."""

    def __init__(self, file, server, handler):
        self._file, self._server, self._handler = file, server, handler

    def __getattr__(self, name):
        return getattr(self._file, name)

    def write(self, data):
        self._server.on_write()
        self._server.drop_at_write -= 1
        if self._server.drop_at_write == 0:
            self._handler.ioloop.call_later(0, self._handler.close)
        if self._file.tell() + len(data) <= self._server.room:
            self._file.write(data)
        elif not self._server.hides_full_disk:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


class FtpServer:
    """pyftpdlib. `on_command` may return a reply to give instead, or "drop" to hang up."""

    def __init__(self, folder, certificate=None, implicit=False):
        self.folder, self.commands, self.sessions = folder, [], []
        self.room, self.hides_full_disk, self.overwrites, self.drop_at_write = 2**40, False, True, 0
        self.on_write, self.on_command = lambda: None, lambda *_: None
        server = self

        class Files(AbstractedFS):
            def open(self, name, mode):
                return _Disk(super().open(name, mode), server, self.cmd_channel)

            def rename(self, old, new):
                if Path(new).exists() and not server.overwrites:
                    raise OSError(errno.EEXIST, os.strerror(errno.EEXIST))
                super().rename(old, new)

        class Handler(TLS_FTPHandler if certificate else FTPHandler):
            authorizer, abstracted_fs, auth_failed_timeout = DummyAuthorizer(), Files, 0.001
            certfile, ssl_context, tls_control_required, tls_data_required = certificate, None, True, True

            def handle(self):
                if implicit:
                    self.secure_connection(self.ssl_context)
                super().handle()

            def pre_process_command(self, line, command, argument):
                server.commands.append(command)
                reply = server.on_command(command, argument)
                if reply == "drop":
                    self.close()
                elif reply:
                    self.respond(reply)
                else:
                    super().pre_process_command(line, command, argument)

        class TlsData(TLS_FTPHandler.dtp_handler):
            def handle_ssl_established(self):
                server.sessions.append(_is_resumed(self.socket))

        if certificate:
            Handler.dtp_handler = TlsData
        Handler.authorizer.add_user("anna", PASSWORD, str(folder), perm="elradfmw")
        self._server, self._stop = FTPServer(("127.0.0.1", 0), Handler, ioloop=IOLoop()), threading.Event()
        self.port = self._server.address[1]
        self.login = f"{'ftps' if certificate else 'ftp'}://anna@127.0.0.1:{self.port}"
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self):
        while not self._stop.is_set():
            self._server.ioloop.loop(0.01, blocking=False)
        self._server.close_all()

    def url(self, path):
        return f"{self.login}/{path}"

    def close(self):
        self._stop.set()
        self._thread.join()


def _is_resumed(connection):
    from OpenSSL._util import lib

    return bool(lib.SSL_session_reused(connection._ssl))


class SshServer:
    """OpenSSH, started for each connection as inetd would, behind a relay that can drop one."""

    def __init__(self, folder, home):
        self.folder, self._home = folder, home
        self._program = shutil.which("sshd", path="/usr/sbin:/usr/bin")
        self._sftp = shutil.which("sftp-server", path="/usr/lib/openssh:/usr/libexec/openssh:/usr/libexec")
        if not (self._program and self._sftp):
            pytest.skip("needs OpenSSH's sshd")
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)  # Its service makes this, and root's sshd needs it.
        self.drop_after = []
        """Each connection that sends more than the first of these numbers of bytes is dropped there, and takes it."""
        self.key = ed25519.Ed25519PrivateKey.generate()
        self.accept(self.key)
        self.new_host_keys()
        self.configure()
        self._listener, self._threads = socket.create_server(("127.0.0.1", 0)), []
        self.port = self._listener.getsockname()[1]
        self.login = f"sftp://{getpass.getuser()}@127.0.0.1:{self.port}"
        self._start(self._serve)

    def accept(self, key):
        public = key.public_key().public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH)
        (self._home / "authorized").write_bytes(public + b"\n")

    def new_host_keys(self):
        keys = {"ed25519": ed25519.Ed25519PrivateKey.generate(), "ecdsa": ec.generate_private_key(ec.SECP256R1())}
        for name, key in keys.items():
            (self._home / name).touch(0o600)
            (self._home / name).write_text(key_file(key))

    def fingerprint(self, name="ed25519"):
        return subprocess.check_output(["ssh-keygen", "-lf", self._home / name], text=True).split()[1]

    def configure(self, before="", options=""):
        """`before` is a shell command, and `options` are those of sftp-server."""
        home = self._home
        (home / "sftp").write_text(f"{before}\nexec {self._sftp} -d {self.folder} {options}\n")
        (home / "config").write_text(
            f"HostKey {home}/ed25519\nHostKey {home}/ecdsa\nAuthorizedKeysFile {home}/authorized\nStrictModes no\n"
            "UsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nLogLevel VERBOSE\n"
            f"PermitUserRC no\nSetEnv HOME={home}\nSubsystem sftp /bin/sh {home}/sftp\n"
        )

    @property
    def log(self):
        return (self._home / "log").read_text()

    def url(self, path):
        return f"{self.login}{self.folder}/{path}"

    def _start(self, work, *arguments):
        self._threads.append(threading.Thread(target=work, args=arguments, daemon=True))
        self._threads[-1].start()

    def _serve(self):
        with suppress(OSError):
            while True:
                self._start(self._answer, self._listener.accept()[0])

    def _answer(self, client):
        ours, theirs = socket.socketpair()
        command = [self._program, "-i", "-f", self._home / "config", "-E", self._home / "log"]
        with ExitStack() as stack:
            with theirs:
                stack.enter_context(subprocess.Popen(command, stdin=theirs, stdout=theirs))
            stack.enter_context(client), stack.enter_context(ours)
            self._start(self._relay, ours, client, [])
            self._relay(client, ours, self.drop_after)

    @staticmethod
    def _relay(source, target, drop_after):
        sent = 0
        with suppress(OSError):
            while data := source.recv(65536):
                sent += len(data)
                if drop_after and sent > drop_after[0]:
                    drop_after.pop(0)
                    break
                target.sendall(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        with self._listener, suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        for thread in self._threads:
            thread.join(10)
