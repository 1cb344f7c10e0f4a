"""Training samples for the published template trackers: as their papers draw them, or staged like our own."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveInt
from torch import Tensor

from keepsight.arrays import Array
from keepsight.errors import InputError
from keepsight.geometry.boxes import Box, cell_coverage
from keepsight.geometry.crops import crop_on_black, crop_on_colour, padding_mask, square_by_area, square_by_margin
from keepsight.methods.keepsight.clips import ClipSampling, sample_clip
from keepsight.methods.keepsight.config import KeepsightConfig
from keepsight.methods.templates.config import TemplateConfig
from keepsight.methods.transt.config import TranstConfig
from keepsight.training.data.instances import Annotation, Instance, Subject, decode
from keepsight.training.data.library import ATTEMPTS, NO_USABLE_DATA, Library, any_of
from keepsight.training.data.photometry import grey_and_brightness

ABSENT_BOX = 1 / 8  # of the picture's sides: the box around which a frame without the target is cropped
STAGED_TEMPLATES = 3  # also for a tracker that holds fewer, so that one seed gives all trackers the same clips


@dataclass(frozen=True)
class PaperSampling:
    """Gaps are counted in frames that show the target.

    Attributes:
        order: "causal" puts the templates within `gap` before one frame and the searches within `gap` after it.
            "trident" takes any two frames, and further templates within `gap` of the search, on the first one's side.
            "pair" takes two frames within `gap`, in either order.
        jitter: of a search crop: the range of its centre in target sizes, and the deviation of each side's log.
        absent: the probability that the search frames lack the target.
    """

    order: Literal["causal", "trident", "pair"] = "causal"
    templates: PositiveInt = 1
    searches: PositiveInt = 1
    gap: PositiveInt = 200
    jitter: tuple[float, float] = (4.5, 0.5)
    mirror: float = 0.5
    absent: float = 0.0


class TemplateClip(NamedTuple):
    """One sample, or a batch of them with one more leading axis."""

    templates: Tensor  # (templates, size, size, 3) bytes
    coverage: Tensor  # (templates, n, n), the target's share of each cell
    template_padding: Tensor  # (templates, n, n), 1 for a cell beyond the picture
    searches: Tensor  # (searches, size, size, 3) bytes
    boxes: Tensor  # (searches, 4): left, top, right, bottom in fractions of the crop
    search_padding: Tensor
    visible: Tensor  # (searches,) bool


class _Crop(NamedTuple):
    image: Array
    box: Box  # in fractions of the image
    padding: Array


def sample_as_published(
    rng: Generator, library: Library, config: TemplateConfig, sampling: PaperSampling
) -> TemplateClip:
    for _ in range(ATTEMPTS):
        subject, absent = library.subject(rng), rng.random() < sampling.absent
        annotations = [subject.annotations[index] for index in _frames(rng, len(subject.annotations), sampling)]
        instances = [decode(annotation) for annotation in annotations[: sampling.templates if absent else None]]
        instances += [_without(rng, library, subject) for _ in range(len(annotations) - len(instances))]
        crops = [
            _cut(rng, instance, config, sampling, searched=place >= sampling.templates)
            for place, instance in enumerate(instances)
            if instance is not None
        ]
        if len(crops) == len(annotations) and not any(crop.padding.all() for crop in crops):
            return _as_clip(rng, crops[: sampling.templates], crops[sampling.templates :], visible=not absent)
    raise InputError(NO_USABLE_DATA)


def sample_staged(rng: Generator, library: Library, config: TemplateConfig, sampling: ClipSampling) -> TemplateClip:
    """A first template and recent ones, at least as many as the tracker holds, with no padding marked."""
    shared = ("template_size", "template_factor", "search_size", "search_factor")
    recent = max(STAGED_TEMPLATES, config.template_count) - 1
    sizes = {name: getattr(config, name) for name in shared}
    geometry = KeepsightConfig(patch=config.stride, recent_templates=recent, **sizes)
    clip, cells = sample_clip(rng, library, geometry, sampling), config.search_cells
    coverage = clip.coverage.unflatten(1, (config.template_cells, -1))
    padding = torch.zeros_like(coverage), torch.zeros(sampling.searches, cells, cells)
    return TemplateClip(
        clip.templates, coverage, padding[0], clip.searches, clip.boxes / cells, padding[1], clip.visible
    )


def _frames(rng: Generator, count: int, sampling: PaperSampling) -> list[int]:
    """The templates' places among `count` annotations, then the searches'."""

    def some(low: int, high: int, number: int) -> list[int]:
        low, high = np.clip([low, high], 0, count - 1).tolist()
        return sorted(rng.integers(low, high, number, endpoint=True).tolist())

    gap, extra = sampling.gap, sampling.templates - 1
    if sampling.order == "causal":
        (base,) = some(0, count - 2, 1)
        return [*some(base - gap, base - 1, extra), base, *some(base + 1, base + gap, sampling.searches)]
    first, search = rng.integers(count, size=2).tolist()
    if sampling.order == "pair":
        return [first, *some(first - gap, first + gap, extra), *some(first - gap, first + gap, sampling.searches)]
    reach = search - gap if first <= search else search + gap
    return [first, *some(min(search, reach), max(search, reach), extra), *[search] * sampling.searches]


def _without(rng: Generator, library: Library, subject: Subject) -> Instance | None:
    """A frame of the subject's video that lacks it or, if there is none, another subject."""
    if not subject.absences:
        other = library.subject(rng)
        annotation = any_of(rng, other.annotations)
        same_picture = annotation.read_picture == subject.annotations[0].read_picture
        return None if other is subject or same_picture else decode(annotation)
    read_picture = any_of(rng, subject.absences).read_picture
    instance = decode(Annotation(read_picture, Box(0, 0, 1, 1)))
    assert instance is not None
    height, width, _ = instance.picture[0].shape
    return instance._replace(outline=np.outer([1 - ABSENT_BOX, 1 + ABSENT_BOX], (width / 2, height / 2)))


def _cut(rng: Generator, instance: Instance, config: TemplateConfig, sampling: PaperSampling, searched: bool) -> _Crop:
    picture, box = instance.picture[0], Box.around(instance.outline)
    reach, spread = sampling.jitter if searched else (0, 0)
    size = config.search_size if searched else config.template_size
    factor = config.search_factor if searched else config.template_factor
    w, h = box[2:] * np.exp(rng.normal(0, spread, 2))
    shift = reach * rng.uniform(-0.5, 0.5, 2)
    if isinstance(config, TranstConfig):
        square_of = square_by_area if config.area_crops else square_by_margin
        square = square_of(Box.at(box.centre + shift * (w + h) / 2, w, h), factor)
        image = crop_on_colour(picture, square, size, tuple(map(int, instance.picture[-1].mean((0, 1)))))
    else:
        square = square_by_area(Box.at(box.centre + shift * math.sqrt(w * h), w, h), factor)
        image = crop_on_black(picture, square, size)
    box, padding = box.relative_to(square.box), padding_mask(picture, square, size)
    # Two mirrors, one for the sample and one for each crop, amount to one for each crop.
    if rng.random() < sampling.mirror:
        image, box, padding = image[:, ::-1], box._replace(x=1 - box.x - box.w), padding[:, ::-1]
    return _Crop(image, box, padding[:: config.stride, :: config.stride])


def _as_clip(rng: Generator, templates: list[_Crop], searches: list[_Crop], *, visible: bool) -> TemplateClip:
    images = grey_and_brightness(rng, [crop.image for crop in (*templates, *searches)])
    cells = len(templates[0].padding)
    return TemplateClip(
        torch.from_numpy(np.stack(images[: len(templates)])),
        _floats([cell_coverage(crop.box, cells) for crop in templates]),
        _floats([crop.padding for crop in templates]),
        torch.from_numpy(np.stack(images[len(templates) :])),
        _floats([np.array(crop.box.xyxy) for crop in searches]),
        _floats([crop.padding for crop in searches]),
        torch.full((len(searches),), visible),
    )


def _floats(arrays: list[Array]) -> Tensor:
    return torch.from_numpy(np.stack(arrays).astype(np.float32))
