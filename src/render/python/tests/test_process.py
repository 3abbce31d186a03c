"""The parts that deal with the pod's process and its connections."""

import contextlib
import io
import ipaddress
import os
import socket
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from horizon_pod import child, client_address, drain, failure
from horizon_pod.failure import Reason, StartError


class Failures(unittest.TestCase):
    def test_an_error_ends_the_pod_with_one_line_that_holds_no_secret(self):
        log = io.StringIO()
        with (
            tempfile.NamedTemporaryFile() as file,
            mock.patch.object(failure, "TERMINATION_LOG", Path(file.name)),
            mock.patch.dict(os.environ, HORIZON_SECRET_SETTING_A="hunter2-hunter2\n"),
        ):
            ending = self.assertRaises(SystemExit)
            with contextlib.redirect_stderr(log), ending, failure.ending_the_pod():
                raise ValueError("not\n" + os.environ["HORIZON_SECRET_SETTING_A"])
            message = Path(file.name).read_text()
        self.assertEqual(message, "PodCrashing: Horizon fails to load: ValueError: not ***")
        self.assertEqual(ending.exception.code, 22)
        self.assertNotIn("hunter2", log.getvalue())

    def test_a_child_gives_its_result_its_error_or_the_way_it_died(self):
        self.assertEqual(child.run(Reason.OTHER, "", lambda: "x" * 100_000), "x" * 100_000)
        for step, reason, message in [
            (lambda: {}["key"], Reason.THEME_INVALID, "step: KeyError: 'key'"),
            (lambda: os._exit(3), Reason.THEME_INVALID, "step: its process ends with code 3"),
            (lambda: os.kill(os.getpid(), 9), Reason.OUT_OF_MEMORY, "step: out of memory"),
        ]:
            with contextlib.redirect_stderr(io.StringIO()), self.assertRaises(StartError) as raised:
                child.run(Reason.THEME_INVALID, "step", step)
            self.assertEqual(raised.exception.reason, reason)
            self.assertIn(message, raised.exception.message)


class Connections(unittest.TestCase):
    def test_a_port_has_clients_from_their_connecting_until_their_answer(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
            self.assertFalse(drain.has_clients(port))
            with socket.create_connection(("127.0.0.1", port)):
                self.assertTrue(drain.has_clients(port))
                server.accept()[0].close()
                self.assertFalse(drain.has_clients(port))

    def test_the_client_is_the_last_hop_that_is_no_trusted_proxy(self):
        trusted = [ipaddress.ip_network("10.0.0.0/8")]
        for peer, forwarded, client in [
            ("::ffff:10.0.0.1", "203.0.113.9, 198.51.100.7, 10.1.1.1", "198.51.100.7"),
            ("192.0.2.1", "198.51.100.7", "192.0.2.1"),
            ("10.0.0.1", "junk", "10.0.0.1"),
        ]:
            self.assertEqual(client_address.client(peer, forwarded, trusted), client)
