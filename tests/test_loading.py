"""How the choice of a segmenter reaches a method that segments for itself."""

import pytest

import keepsight
from keepsight import loading
from keepsight.evaluation.specs import TrackerSpec


class StoppedError(Exception):
    pass


@pytest.mark.parametrize(("options", "expected"), [({}, {}), ({"segmenter": "sam2"}, {"segment_with": "sam2"})])
def test_only_a_chosen_segmenter_overrides_the_settings_of_an_export(monkeypatch, options, expected):
    def load(entry, path, settings, *_):
        raise StoppedError(settings)

    monkeypatch.setattr(loading, "_load", load)
    with pytest.raises(StoppedError) as stopped:
        keepsight.create("dwop-efo-s", **options)
    assert stopped.value.args == (expected,)


def test_results_are_not_shared_between_segmenters():
    assert TrackerSpec("dwop-efo-s", "a").identity != TrackerSpec("dwop-efo-s", "a", segmenter="sam2").identity
