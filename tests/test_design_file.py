import json
import os
from random import Random

import pytest
from hypothesis import given

import hwgen
from hwgen.aen.design import NetworkDesign
from hwgen.core.beats import Beat, BeatFormat
from hwgen.core.design import Provenance
from hwgen.core.ports import Port
from tests.strategies import networks


@given(networks())
def test_round_trip(tmp_path_factory, network):
    design, path = NetworkDesign.of(network), tmp_path_factory.mktemp("designs") / "d.json"
    design.save(path)
    assert hwgen.load(path) == design


def test_identity_follows_shape_and_parameters_but_not_provenance(design):
    relabelled, sibling = design.model_copy(update={"provenance": Provenance(seed=9)}), design.sibling(Random(0))
    fewer = NetworkDesign.of(design.network.model_copy(update={"molecules": ()}))
    assert (relabelled.shape_id, relabelled.parameter_id) == (design.shape_id, design.parameter_id)
    assert sibling.shape_id == design.shape_id != fewer.shape_id and sibling.parameter_id != design.parameter_id
    with pytest.raises(hwgen.InputError, match="cannot be loaded"):
        design.model().load(fewer)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_a_windows_editor_opens(design, design_file, encoding):
    design_file.write_bytes(design_file.read_text().replace("\n", "\r\n").encode(encoding))
    assert hwgen.load(design_file) == design


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("version", 4, "newer"),
        ("version", "1", "valid version"),
        ("format", "other", "not a hwgen design"),
        ("kind", "os:system", "unknown kind"),
        ("network.bits", 3, "bits is 3"),
        ("network.genes.1.slope", 32, r"genes\.1\.slope must be from -32 to 31"),
        ("network.genes.1.slope", 1.5, "integer"),
        ("network.genes.1.identifier", -1, "from 0 to 31"),
        ("network.genes.0.weights", [1], "1 weights for 7 sources"),
        ("network.genes.0.slop", 1, "slop"),
        ("network.activation", {"kind": "lookup", "zoom": 0, "values": [0, 1, 2]}, "power of two"),
        ("inputs.0.width", 7, "6 bits"),
        ("inputs.0.name", "a*/b", "pattern"),
        ("inputs.0.name", "x1", "same name"),
        ("inputs.0.scale", 0, "scale"),
    ],
)
def test_faults_are_named(design_file, place, value, message):
    document = parent = json.loads(design_file.read_text())
    *path, key = (int(part) if part.isdigit() else part for part in place.split("."))
    for part in path:
        parent = parent[part]
    parent[key] = value
    design_file.write_text(json.dumps(document))
    with pytest.raises(hwgen.InputError, match=message):
        hwgen.load(design_file)


def test_every_truncation_is_refused(design_file):
    content = design_file.read_bytes().rstrip()
    for damaged in (b"[" * 100_000, *(content[:length] for length in range(0, len(content), 37))):
        design_file.write_bytes(damaged)
        with pytest.raises(hwgen.InputError, match="cut short"):
            hwgen.load(design_file)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(design, design_file, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = design_file.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(hwgen.InputError, match="No space"):
        design.sibling(Random(0)).save(design_file)
    assert design_file.read_bytes() == before and list(design_file.parent.iterdir()) == [design_file]


def test_values_are_packed_first_in_lowest_bits_and_padded_to_bytes():
    ports = Port(name="a", width=4, signed=True), Port(name="b", width=9, signed=False, shape=(2,))
    assert BeatFormat(ports, False).pack([-2, 0x101, 3]) == [Beat(0x0003_0101_FE, True)]
    assert BeatFormat(ports, True).pack([-2, 0x101, 3]) == [Beat(0xFFFE, False), Beat(0x101, False), Beat(3, True)]
    assert BeatFormat(ports, False).padding() == [0xFE00_FE00_F0]
