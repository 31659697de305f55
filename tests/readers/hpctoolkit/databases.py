"""Writers of small HPCToolkit databases, after the format's specification and its DTD.

A tree is a list of `(kind, name, seconds by thread, children)`. The kinds are `call`, `inline`, `loop` and `line`,
and `instruction` for a call into code without a name. The seconds are what was sampled right there.
"""

import itertools
import struct
from xml.sax.saxutils import quoteattr

import numpy as np

_RELATION_AND_TYPE = {"call": (1, 0), "inline": (2, 0), "loop": (0, 1), "line": (0, 2), "instruction": (1, 3)}
_KINDS = ("SUMMARY", "NODE", "RANK", "THREAD", "GPUCONTEXT", "GPUSTREAM")


def total(node):
    return np.array(node[2], float) + sum(total(child) for child in node[3])


class _File(bytearray):
    def put(self, layout, *fields):
        return self.add(struct.pack(f"<{layout}", *fields))

    def add(self, content):
        self.extend(bytes(-len(self) % 8) + content)
        return len(self) - len(content)

    def text(self, text):
        return self.add(text.encode() + b"\0")

    def save(self, file, kind, sections):
        header = b"HPCTOOLKIT" + kind + b"\4\0" + b"".join(struct.pack("<QQ", 0, start) for start in sections)
        self[: len(header)] = header
        file.write_bytes(self + b"_%b.db" % kind)


def write_version4(folder, roots, threads, metrics=("CPUTIME (sec)",), unattributed=0.0):
    """`threads` are dicts such as {"RANK": 0, "THREAD": 1}. Metric k holds k + 1 times the seconds."""
    folder.mkdir(parents=True, exist_ok=True)
    meta, ids = _File(0x90), itertools.count(1)
    totals = {0: sum(map(total, roots)) + unattributed}

    def head(node):
        children = b"".join(map(context, node[3]))
        totals[id_ := next(ids)] = total(node)
        return struct.pack("<QQI", len(children), meta.add(children) if children else 0, id_)

    def context(node):
        flags, flex = 2, (0, 7)
        if node[0] == "instruction":
            flags, flex = 4, (meta.put("8xQ", meta.text(node[1])), 0x1234)
        elif node[0] in ("call", "inline"):
            flags, flex = 1, (meta.put("Q32x", meta.text(node[1])),)
        return head(node) + struct.pack(f"<4B8x{len(flex)}Q", flags, *_RELATION_AND_TYPE[node[0]], len(flex), *flex)

    entries = b"".join([head(root) + struct.pack("<4xQ", meta.text(root[1])) for root in roots])
    scope = meta.put("QB7x", meta.text("execution"), 2)
    described = [
        struct.pack("<QQ8xH14x", meta.text(name), meta.put("QH6x", scope, k), 1) for k, name in enumerate(metrics)
    ]
    sections = [
        meta.put("QQ", meta.text("app"), 0),
        meta.put("QB", meta.put("6Q", *map(meta.text, _KINDS)), len(_KINDS)),
        meta.put("QIBBB", meta.add(b"".join(described)), len(metrics), 40, 16, 24),  # 40: as a later version might
        meta.put("QHB", meta.add(entries), len(roots), 32),
    ]
    meta.save(folder / "meta.db", b"meta", sections)
    _write_profiles(folder / "profile.db", totals, threads, len(metrics))
    return folder


def _write_profiles(file, totals, threads, metrics):
    db, infos = _File(0x30), [struct.pack("<40xI4x", 1)]
    for column, thread in enumerate(threads):
        own = [(id_, values[column]) for id_, values in sorted(totals.items()) if values[column]]
        values = db.add(b"".join(struct.pack("<Hd", k, (k + 1) * value) for _, value in own for k in range(metrics)))
        index = db.add(b"".join(struct.pack("<IQ", id_, place * metrics) for place, (id_, _) in enumerate(own)))
        parts = b"".join(struct.pack("<B3xIQ", _KINDS.index(kind), number, number) for kind, number in thread.items())
        identity = db.add(struct.pack("<H6x", len(thread)) + parts)
        infos.append(struct.pack("<QQI4xQQ8x", len(own) * metrics, values, len(own), index, identity))
    db.save(file, b"prof", [db.put("QIB", db.add(b"".join(infos)), len(infos), 48), 0])


def write_xml(folder, roots, threads, values="metric-db"):
    """`threads` are (rank, thread). `values` is "metric-db", "sums" or "threads". PAPI_TOT_INS is 2 per microsecond."""
    folder.mkdir(parents=True, exist_ok=True)
    bases, totals = ("CPUTIME (usec)", "PAPI_TOT_INS"), [np.zeros(len(threads))]
    parts = {f".[{r},{t}]": [k] for k, (r, t) in enumerate(threads)} if values == "threads" else {":Sum": slice(None)}
    columns = list(itertools.product((0, 1), parts))

    def element(node, tag, attributes="", inner=""):
        totals.append(micros := total(node) * 1e6)
        sums = [(metric + 1) * micros[parts[suffix]].sum() for metric, suffix in columns]
        own = "".join(f'<M n="{k}" v="{value:g}"/>' for k, value in enumerate(sums) if value)
        return f'<{tag} i="{len(totals)}" {attributes}>\n{own}{inner}</{tag}>\n'

    def xml(node):
        inner = element((*node[:3], []), "S") + "".join(map(xml, node[3]))
        if node[0] == "inline":
            return element(
                node, "Pr", 'n="&lt;inline&gt;" a="1"', element(node, "Pr", f'n={quoteattr(node[1])} a="1"', inner)
            )
        return (
            element(node, "PF", f"n={quoteattr(node[1])}", inner)
            if node[0] == "call"
            else element(node, "L", "", inner)
        )

    data = "".join(map(xml, roots))
    table = "".join(
        f'<Metric i="{k}" n="{bases[m]}{suffix} (I)" t="inclusive"/>\n' for k, (m, suffix) in enumerate(columns)
    )
    dbs = "".join(f'<MetricDB n="{base} (I)" t="inclusive" db-id="{2 * k}"/>\n' for k, base in enumerate(bases))
    (folder / "experiment.xml").write_text(
        '<?xml version="1.0"?>\n<!DOCTYPE HPCToolkitExperiment [\n<!ATTLIST Pr a (1|0) "0">\n]>\n'
        f'<HPCToolkitExperiment version="2.2"><SecCallPathProfile n="app"><SecHeader><MetricTable>{table}</MetricTable>'
        f"<MetricDBTable>{dbs}</MetricDBTable></SecHeader>\n<SecCallPathProfileData>\n{data}</SecCallPathProfileData>"
        "</SecCallPathProfile></HPCToolkitExperiment>\n"
    )
    for k, (rank, thread) in enumerate(threads if values == "metric-db" else ()):
        matrix = np.outer(np.array(totals)[:, k], [1, 0, 2, 0]).astype(">f8")
        content = b"HPCPROF-metricdb__00.10b" + struct.pack(">II", *matrix.shape) + matrix.tobytes()
        (folder / f"1.my-app-{rank:06}-{thread:03}-a8c00270-{100 + rank}-0.metric-db").write_bytes(content)
    return folder
