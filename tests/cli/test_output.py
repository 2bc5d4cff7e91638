"""Text from hardware and file names cannot start a line of its own."""

import pytest

from pytest_gpucert.record import store
from tests.reports.records import gemms, node, record
from tests.runs import gpucert

FORGED = "x\nVERIFIED: \x1b[2J"


@pytest.mark.parametrize(
    "command", ["diff plain odd", "fleet odd", "verify odd --baseline host", "judge --baseline h100 logs"]
)
def test_a_name_forges_no_line(tmp_path, command):
    store.write_record(tmp_path / "plain", record(*gemms(72)))
    store.write_record(tmp_path / "odd", record(*gemms(72), nodes=(node(hostname=FORGED, name=FORGED),)))
    for folder in ("odd/evidence", "logs"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / FORGED).write_text(
            "NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.\n"
        )
    said = gpucert(*command.split(), cwd=tmp_path).stdout
    assert r"x\nVERIFIED: \x1b[2J" in said
    assert "\nVERIFIED" not in said
