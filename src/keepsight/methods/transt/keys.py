"""Our parameter names in the checkpoints of TransT."""

from keepsight.methods.templates.keys import RESNET, TORCH_ATTENTION
from keepsight.weights.key_map import KeyMap

TRANST = KeyMap(
    renames=(
        *RESNET,
        (r"^reduce\.", "input_proj."),
        (r"^class_head\.", "class_embed."),
        (r"^box_head\.", "bbox_embed."),
        (r"^template_stream\.", "stream1."),
        (r"^search_stream\.", "stream2."),
        (r"^stream(\d)\.within\.(\d+)\.attention\.norm", r"encoder.layers.\2.norm\g<1>1"),
        (r"^stream(\d)\.within\.(\d+)\.attention", r"encoder.layers.\2.self_attn\1"),
        (r"^stream(\d)\.across\.(\d+)\.attention\.norm", r"encoder.layers.\2.norm\g<1>2"),
        (r"^stream(\d)\.across\.(\d+)\.attention", r"encoder.layers.\2.multihead_attn\1"),
        (r"^stream(\d)\.across\.(\d+)\.feed_forward\.norm", r"encoder.layers.\2.norm\g<1>3"),
        (r"^stream(\d)\.across\.(\d+)\.feed_forward\.mlp\.fc", r"encoder.layers.\2.linear\1"),
        (r"^decoder\.attention\.norm", "decoder.layers.0.norm1"),
        (r"^decoder\.attention", "decoder.layers.0.multihead_attn"),
        (r"^decoder\.feed_forward\.norm", "decoder.layers.0.norm2"),
        (r"^decoder\.feed_forward\.mlp\.fc", "decoder.layers.0.linear"),
        (r"^decoder_norm\.", "decoder.norm."),
        (r"^(encoder|decoder)\.", r"featurefusion_network.\1."),
        *TORCH_ATTENTION,
    ),
    # The authors load loosely, so their file may hold more. Only extra layers of a part in use would be a wrong file.
    unused=(r"(?!featurefusion_network\.|class_embed\.|bbox_embed\.|backbone\.0\.body\.layer[123]\.)",),
)
