"""MixFormer, online: the best-scoring frame of each interval becomes a template."""

from keepsight.methods.mixformer.config import MixformerConfig
from keepsight.methods.templates.method import CornerMethod, Crop
from keepsight.methods.templates.notes import CORNERS, MEMORY, PLACING, SLOTS, SQUARES
from keepsight.methods.templates.policies import BestOfInterval, TemplatePolicy

_NOTE = """Slot 1 starts as the first template too. At frame k * {update_interval}, slot
1 + k % {online_templates} takes the best-scoring frame since the last update, if that scored above {update_score}, or
else the first template."""


class Mixformer(CornerMethod[MixformerConfig]):
    export_notes = SQUARES, MEMORY, SLOTS, _NOTE, CORNERS, PLACING

    def new_policy(self, first: Crop) -> TemplatePolicy[Crop]:
        config = self.config
        return BestOfInterval(
            first, config.update_interval, config.update_score, config.online_templates, config.score_decay
        )
