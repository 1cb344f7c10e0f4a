import cv2
import numpy as np
import pytest

import keepsight
from keepsight import Box, InputError, Result
from keepsight.tracks import lettering
from keepsight.tracks.drawing import target_color

RESULT = Result(Box(20, 40, 30, 30), 0.9, True)
GROUND = np.full((90, 200, 3), 60, np.uint8)


@pytest.fixture(autouse=True)
def _no_system_fonts(monkeypatch):
    monkeypatch.setattr(lettering, "_system_fonts", tuple)
    lettering.text_cover.cache_clear()


def ink(text):
    return lettering.text_cover(text, 16, 22, 17) > 127


def test_one_several_or_named_results_are_drawn_on_a_copy():
    other = Result(Box(120, 40, 30, 30), 0.9, True)
    drawn = keepsight.draw(GROUND, [RESULT, other])
    assert (GROUND == 60).all()
    assert [tuple(drawn[70, x]) for x in (35, 135)] == [target_color(0), target_color(1)]
    assert np.array_equal(keepsight.draw(GROUND, {"1": RESULT, "2": other}), drawn)
    assert np.array_equal(keepsight.draw(GROUND[..., 0], RESULT)[:, :110], drawn[:, :110])
    assert np.array_equal(keepsight.draw(GROUND, [RESULT, other], color="bgr"), drawn[..., ::-1])


@pytest.mark.parametrize(
    ("image", "results"),
    [(GROUND / 255, RESULT), (GROUND.T, RESULT), (GROUND, RESULT.box), (GROUND, Result(RESULT.box, 1, True, GROUND))],
)
def test_what_cannot_be_drawn_is_refused(image, results):
    with pytest.raises(InputError):
        keepsight.draw(image, results)


@pytest.mark.parametrize("pair", ["éệ", "жы", "λψ", "猫犬", "あぬ", "한글", "سش", "אש", "कग", "กข", "🚗🐕"])
def test_letters_of_any_script_look_like_themselves_and_not_like_one_sign_for_all(pair):
    first, second, unknown = (keepsight.draw(GROUND, {label: RESULT}) for label in (*pair, "\U000f0000"))
    assert not any(np.array_equal(*two) for two in [(first, second), (first, unknown), (second, unknown)])


def test_a_character_has_its_own_strokes():
    assert [cv2.connectedComponents(ink(letter).astype(np.uint8))[0] - 1 for letter in "一二三"] == [1, 2, 3]
    rows = ink("上").sum(1)
    assert rows[rows > 0][-1] == rows.max()  # it is the right way up


def test_arabic_is_joined():
    assert cv2.connectedComponents(ink("سلم").astype(np.uint8))[0] - 1 == 1


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("car 1", ["car", " ", "1"]),
        ("אב גד", ["גד", " ", "אב"]),
        ("car אב גד 3.5", ["car", " ", "3.5", " ", "גד", " ", "אב"]),
        ("אב red car", ["red", " ", "car", " ", "אב"]),
    ],
)
def test_words_stand_in_the_order_of_their_script(text, shown):
    assert [word for word, _ in lettering._in_display_order(text)] == shown


def test_a_label_larger_than_the_picture_is_cut_off():
    assert keepsight.draw(GROUND[:9, :9], {"猫" * 100_000: RESULT}).shape == (9, 9, 3)
