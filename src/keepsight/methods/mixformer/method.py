"""MixFormer, online: the best-scoring frame of each interval becomes a template."""

from keepsight.methods.mixformer.config import MixformerConfig
from keepsight.methods.templates.method import CornerMethod, Crop
from keepsight.methods.templates.policies import BestOfInterval, TemplatePolicy


class Mixformer(CornerMethod[MixformerConfig]):
    def new_policy(self, first: Crop) -> TemplatePolicy[Crop]:
        config = self.config
        return BestOfInterval(
            first, config.update_interval, config.update_score, config.online_templates, config.score_decay
        )
