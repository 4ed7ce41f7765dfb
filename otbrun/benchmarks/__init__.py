"""Benchmarks. Each defines its layout on disk, its sequences and attributes, its scoring rules and its metrics."""

DEFAULT_FOLDER = "data/otb"

# Each --benchmark name and its class, as text so that --help need not import them.
REGISTRY = {
    "otb2015": "otb:Otb2015",
    "lasot": "lasot:Lasot",
    "lasot-ext": "lasot:LasotExtension",
    "tnl2k": "tnl2k:Tnl2k",
    "nfs": "nfs:Nfs",
    "uav123": "uav123:Uav123",
    "uav123-10fps": "uav123:Uav123At10Fps",
    "uav20l": "uav123:Uav20L",
    "tc128": "tc128:Tc128",
    "dtb70": "dtb70:Dtb70",
    "got10k-val": "got10k:Got10kVal",
    "got10k-test": "got10k:Got10kTest",
    "own": "own:Own",
}
