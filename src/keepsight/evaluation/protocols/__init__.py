"""Every protocol, by name."""

from keepsight.evaluation.protocols.base import Protocol
from keepsight.evaluation.protocols.davis import Davis
from keepsight.evaluation.protocols.got10k import Got10k
from keepsight.evaluation.protocols.multistart import Multistart
from keepsight.evaluation.protocols.one_pass import Lasot, Otb, TrackingNet, Uav123
from keepsight.evaluation.protocols.vot_anchors import VotAnchors
from keepsight.evaluation.protocols.vot_long_term import VotLongTerm
from keepsight.evaluation.protocols.vot_reset import VotReset

PROTOCOLS: dict[str, Protocol] = {
    protocol.name: protocol
    for protocol in (
        Otb(),
        Lasot(),
        Uav123(),
        Got10k(),
        TrackingNet(),
        VotReset("vot2018", 100, 356),
        VotReset("vot2019", 46, 291),
        VotAnchors(),
        VotLongTerm(),
        Davis(),
        Multistart(),
    )
}
