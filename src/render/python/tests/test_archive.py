"""Archives as people pack them, and as they should not."""

import gzip
import io
import random
import tarfile
import tempfile
import unittest
from pathlib import Path

from horizon_pod import archive


def entry(name, kind=tarfile.REGTYPE, content=b""):
    info = tarfile.TarInfo(name)
    info.type, info.size, info.linkname = kind, len(content), "/etc/passwd"
    return info, io.BytesIO(content)


def packed(*entries):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w:gz", compresslevel=1) as files:
        for one in entries:
            files.addfile(*one)
    return output.getvalue()


def read(content):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(content)
        return {str(path): data for path, data in archive.read(Path(file.name)).items()}


class Archives(unittest.TestCase):
    def test_only_plain_files_that_are_not_hidden_come_out(self):
        content = packed(
            entry("./", tarfile.DIRTYPE),
            entry("./static/caf\u00e9.svg", content=b"<svg/>"),
            entry("./static/._caf\u00e9.svg"),
            entry(".git/config"),
        )
        self.assertEqual(read(content), {"static/caf\u00e9.svg": b"<svg/>"})

    def test_what_is_unsafe_or_too_large_is_refused(self):
        for content, cause in [
            (packed(entry("/etc/passwd")), "leads out"),
            (packed(entry("a/../../b")), "leads out"),
            (packed(entry("a", tarfile.SYMTYPE)), "a link or a device"),
            (packed(entry("a", tarfile.LNKTYPE)), "a link or a device"),
            (packed(entry("a", tarfile.FIFOTYPE)), "a link or a device"),
            (packed(entry("a/" * 21 + "b")), "20 deep"),
            (packed(*[entry(str(number)) for number in range(2001)]), "2000 entries"),
            (packed(entry("a", content=bytes(archive.MOST_BYTES))), "32 MiB"),
            (b"PK\x03\x04", "no .tar.gz"),
            (b"", "no .tar.gz"),
            (packed(entry("a"))[:-9], "cut short"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(archive.ArchiveError, cause):
                read(content)

    def test_a_damaged_archive_is_read_or_refused(self):
        chance, refused = random.Random(1), 0
        sound = gzip.decompress(packed(entry("\u00e9" * 80, content=b"a"), entry("b")))[:3072]
        for _ in range(500):
            damaged = bytearray(sound)
            damaged[chance.randrange(len(sound))] = chance.randrange(256)
            try:
                self.assertFalse([name for name in read(gzip.compress(damaged)) if name[0] == "/"])
            except archive.ArchiveError:
                refused += 1
        self.assertGreater(refused, 0)
