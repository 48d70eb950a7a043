"""Damaged model files, most with valid checksums."""

import io
import json
import random
import zipfile
from copy import deepcopy

import numpy as np

ODD_VALUES = [None, True, -1, 0, 1, 2, 7, 10**6, 2**31, 2**70, 0.5, 1e308, float("nan"), "", "y", [], [[]], {}]


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def damage_document(document, rng):
    found = list(places(document["state"]))
    node, key = rng.choice(found)
    choice = rng.random()
    if choice < 0.15:
        del node[key]
    elif choice < 0.3 and isinstance(node, list):
        node.append(deepcopy(node[key]))
    elif choice < 0.5:
        other, other_key = rng.choice(found)
        node[key] = deepcopy(other[other_key])
    else:
        node[key] = rng.choice(ODD_VALUES)


def damage_array(document, members, rng):
    nodes = [node for node, key in places(document) if key == "$array"]
    node = rng.choice(nodes)
    array = np.frombuffer(members[f"arrays/{node['$array']}"], node["dtype"]).reshape(node["shape"]).copy()
    if array.ndim and rng.random() < 0.3:
        axis = rng.randrange(array.ndim)
        array = np.concatenate([array, array], axis).take(range(rng.randint(0, 2 * array.shape[axis])), axis)
    elif array.size:
        odd = np.array(rng.choice([-1, 0, 1, 3, 200, 70_000, 2**31 - 1, 2**62, 1e300, 1e-320]))
        with np.errstate(all="ignore"):
            array.flat[rng.choice([rng.randrange(array.size), slice(None)])] = odd.astype(array.dtype)
    members[f"arrays/{node['$array']}"], node["shape"] = array.tobytes(), list(array.shape)


def damaged_copies(path, seed, count):
    rng, whole = random.Random(seed), path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        stored = {name: archive.read(name) for name in archive.namelist()}
    for _ in range(count):
        choice, members, at = rng.random(), dict(stored), rng.randrange(len(whole))
        if choice < 0.15:
            yield whole[:at] + rng.choice([b"", rng.randbytes(1) + whole[at + 1 :]])
            continue
        document = json.loads(members["model.json"])
        damage_document(document, rng) if choice < 0.6 else damage_array(document, members, rng)
        members["model.json"] = json.dumps(document)
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        yield buffer.getvalue()
