from sounds import write_wav

from fewsound import Classifier
from fewsound.demo import SOUNDS, generate
from fewsound.encoders.loading import load_encoder


def test_a_rebuilt_reference_is_an_encoder_that_never_read_barred_clips(tmp_path, run, monkeypatch):
    monkeypatch.setattr("fewsound.training.reference.material._GENERATED_CLASSES", 6)
    rows = ["file_name,label,group,split,licence", "gone.wav,x,1,test,CC0", "gone-too.wav,x,1,train,CC-BY-NC"]
    for number in range(24):
        name = list(SOUNDS)[number % 4]
        write_wav(tmp_path / f"{number}.wav", generate(name, 100 + number))
        rows.append(f"{number}.wav,{name}{number % 8},{number % 6},train,CC-BY")
    (tmp_path / "metadata.csv").write_text("\n".join(rows))
    assert (
        run("reference", "fast", "--words", tmp_path, "--sounds", tmp_path, "-o", tmp_path / "own.npz")[0]
        == 0
    )
    assert load_encoder(tmp_path / "own.npz").identity != load_encoder("fast").identity
    classifier = Classifier.fit({name: [generate(name, 0)] for name in SOUNDS}, tmp_path / "own.npz")
    assert [each.closest for each in classifier.predict([generate(name, 1) for name in SOUNDS])] == list(
        SOUNDS
    )
