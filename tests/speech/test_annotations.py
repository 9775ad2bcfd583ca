import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from simmap import InputError
from simmap.speech import pitch_track, read_pitch_track, read_word_classes, read_words
from tests.speech.made import RATE, joined, textgrid, voice

parselmouth = pytest.importorskip("parselmouth")

INTERVALS = [
    (0, 0.2, ""),
    (0.2, 0.5, "Süd "),
    (0.5, 0.6, "sp"),
    (0.6, 0.9, "wind"),
    (0.9, 1, "<p:>"),
]
WORDS = [(0.2, 0.5, "Süd"), (0.6, 0.9, "wind")]


@pytest.fixture
def written(tmp_path):
    def write(text, name="file.txt", **form):
        (tmp_path / name).write_text(text, **{"encoding": "utf-8", **form})
        return tmp_path / name

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_textgrids_in_praats_forms(written, encoding, newline):
    text = textgrid(1, phones=[(0, 1, "z")], Words=INTERVALS)
    path = written(text, "a.TextGrid", encoding=encoding, newline=newline)
    assert read_words(path) == WORDS
    parselmouth.read(str(path)).save_as_text_file(str(path))
    assert read_words(path) == WORDS


def test_an_unclear_tier_is_not_guessed(written):
    path = written(textgrid(1, anna=INTERVALS, ben=[(0, 1, "sil")]))
    assert read_words(path, tier="anna") == WORDS
    with pytest.raises(InputError, match="'anna' and 'ben'"):
        read_words(path)
    with pytest.raises(InputError, match="'ben' has no words"):
        read_words(path, tier="ben")
    with pytest.raises(InputError, match=r"file\.txt: Praat cannot read"):
        read_words(written(path.read_text("utf-8")[:120]))


@pytest.mark.parametrize(
    "text",
    [
        "time,f0\n0.01,100.5\n0.02,0\n0.03,110\n0.04,120\n",
        "F0;Time\n100,5;0,01\n;0,02\n110;0,03\n120;0,04\n",
        "0.01 100.5\n0.02 -1\n0.03 110\n0.04 120\n",
        ",t,f0\n0,0.01,100.5\n1,0.03,110\n2,0.04,120\n",
        "Time_s   F0_Hz\n0.010   100.5\n0.020   --undefined--\n0.030   110\n0.040   120\n",
    ],
)
def test_f0_tracks_as_tools_write_them(written, text):
    track = read_pitch_track(written(text))
    assert_array_equal(track.f0, [100.5, 0, 110, 120])
    assert_allclose(track.times, [0.01, 0.02, 0.03, 0.04])


def test_a_praat_pitch_file(tmp_path):
    parselmouth.Sound(voice(0.5, 140), RATE).to_pitch().save(str(tmp_path / "a.Pitch"))
    assert_allclose(read_pitch_track(tmp_path / "a.Pitch").f0, 140, atol=0.1)


def test_rounded_times_with_unvoiced_frames_left_out():
    frames = np.r_[0:40, 300:700, 703:900]
    times = (frames * 256 / 22050).round(3)
    assert_array_equal(pitch_track(np.full(len(frames), 99), times=times).f0.nonzero()[0], frames)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,f0\n10,100\n20,100\n30,100\n", "seconds; got 10"),
        ("t,f0\n0.01,4.6\n0.02,4.7\n", "in hertz"),
        ("t,f0\n0.01,100\n,100\n0.03,100\n", "row 3 has no time"),
        ("t,f0\n0.02,100\n0.01,100\n", "0.01 follows 0.02"),
        ("t,f0\n0.01,100\n0.02,1O1\n0.03,100\n", "'1O1' in row 3"),
        ("time,frequency,confidence\n0.01,100,0.1\n0.02,100,0.9\n", "two columns"),
    ],
)
def test_a_doubtful_f0_track_is_refused(written, text, message):
    with pytest.raises(InputError, match=f"file.txt: .*{message}"):
        read_pitch_track(written(text))


def test_word_classes(written):
    path = written("Class;Word\nnoun;wind\nNoun ;sun\nnoun.;man\ncontent word;wind\n")
    assert read_word_classes(path) == {"noun": ["wind", "sun", "man"], "content_word": ["wind"]}
    with pytest.raises(InputError, match="'word' and 'class'"):
        read_word_classes(written("wind,noun\nsun,noun\n"))
    with pytest.raises(InputError, match="row 3 lacks"):
        read_word_classes(written("word,class\nwind,noun\nsun,\n"))


@pytest.mark.parametrize("label", ["silence", "Pause", "h#", "SIL", "!sil", "pause 2", "(breath)"])
def test_a_named_pause_is_no_word_unless_it_is_quoted(tmp_path, label):
    words = [(0, 1, "one"), (1, 2, label), (2, 3, '""pause""'), (3, 4, 'S\\o""nne')]
    (tmp_path / "a.TextGrid").write_text(textgrid(4, words=words))
    assert [word.text for word in read_words(tmp_path / "a.TextGrid")] == [
        "one",
        '"pause"',
        "Sönne",
    ]


def test_a_pitch_tier_gives_the_track_that_it_came_from(tmp_path):
    pitch = parselmouth.Sound(
        joined([voice(0.3, 120), voice(0.3, 150)], [0.1] * 3)[0], RATE
    ).to_pitch()
    parselmouth.praat.call(pitch, "Down to PitchTier").save(str(tmp_path / "a.PitchTier"))
    track, f0 = read_pitch_track(tmp_path / "a.PitchTier"), pitch.selected_array["frequency"]
    assert list(track.f0) == pytest.approx(list(np.trim_zeros(f0)))
    assert track.start == pytest.approx(pitch.xs()[f0 > 0][0])
