import numpy as np
import pytest

from landloom.core.errors import InputError
from landloom.core.interfaces import Batch, Job
from landloom.methods.table import NETWORKS

torch = pytest.importorskip("torch")

from landloom.methods.nets import augmentation, checkpoint, inference, lessons, loop  # noqa: E402

RANDOM = np.random.default_rng(0)
LABELS = np.arange(240) % 3
SERIES = (np.sin(np.arange(12) / 2 + LABELS[:, None]) + RANDOM.normal(0, 0.3, (240, 12))).astype(np.float32)
BATCH = Batch(SERIES, LABELS, 3, np.ones(240), series=((0, 12),))
TEMPCNN = NETWORKS["tempcnn"](epochs=6, batch=32, width=8).suited_to(BATCH)


def parameters(name, features=3, classes=10, **settings):
    with torch.device("meta"):
        network = NETWORKS[name](**settings).as_published().build(features, classes, False)
    return network, sum(weight.numel() for weight in network.parameters())


def test_the_papers_sizes():
    assert parameters("smallcnn", window=64)[1] == 157_018
    alexnet = parameters("alexnet", recipe="paper")[0]
    assert [layer.out_channels for layer in alexnet if hasattr(layer, "out_channels")] == [
        96,
        256,
        384,
        384,
        256,
    ]
    # As torchvision's documentation gives them.
    assert parameters("resnet", classes=1000, recipe="paper")[1] == 21_797_672
    assert parameters("densenet", classes=1000, recipe="paper")[1] == 7_978_856
    # 29.5 million, in Badrinarayanan et al.
    assert parameters("segnet", classes=11, recipe="paper")[1] == pytest.approx(29.5e6, rel=0.01)
    assert parameters("deeplab", recipe="paper")[1] > 42.5e6


def test_the_papers_schedule():
    method = NETWORKS["fcn"](recipe="paper").as_published()
    rates = [loop.rate_at(method, epoch / 100, epoch) for epoch in (0, 19, 20, 45, 80, 99)]
    assert rates == pytest.approx([1e-2, 1e-2, 1e-3, 1e-4, 1e-6, 1e-6])
    assert (method.optimizer, method.balance, method.scan[:2]) == ("sgd", 1, (64, 16))
    assert NETWORKS["fcn"](recipe="paper", rate=0.5).as_published().rate == 0.5


@pytest.mark.parametrize("name", [name for name in NETWORKS if name not in ("tempcnn", "perceiver")])
def test_any_band_count_and_odd_sizes_and_the_quick_form_agrees(name):
    method = NETWORKS[name](window=41)
    network, values = method.build(7, 5, False), torch.randn(2, 7, 41, 41)
    with torch.no_grad():
        network(values * 2 + 1)
        expected = network.eval()(values)
        quick = inference.folded(network, values[:1])
        assert expected.shape == ((2, 5, 41, 41) if method.scan.dense else (2, 5))
        assert torch.allclose(quick(values), expected, atol=1e-3 * expected.abs().max())
    norms = [
        sum(isinstance(layer, torch.nn.BatchNorm2d) for layer in one.modules()) for one in (network, quick)
    ]
    assert norms[1] == 0 or (name == "densenet" and norms[1] < norms[0])


def test_symmetries_are_distinct_and_undone():
    picture = torch.arange(9).view(1, 3, 3)
    views = [augmentation.turned(picture, view) for view in range(8)]
    assert len({tuple(view.flatten().tolist()) for view in views}) == 8
    assert all(torch.equal(augmentation.turned(view, n, back=True), picture) for n, view in enumerate(views))


def test_the_dense_loss_is_median_frequency_cross_entropy_over_labelled_cells():
    class Nowhere:
        size = None

        def values(self, chosen, size, shifts):
            return np.zeros((len(chosen), 1, size, size), np.float32)

        labels = values

        def places(self, size):
            return 1

    batch = Batch(np.zeros((3, 1)), np.arange(3), 3, np.array([100.0, 10, 2]), patches=Nowhere())
    method = NETWORKS["segnet"](recipe="paper").as_published()
    scores, labels = torch.randn(2, 3, 5, 5), torch.randint(-1, 3, (2, 5, 5))
    expected = torch.nn.functional.cross_entropy(scores, labels, torch.tensor([0.1, 1, 5]), ignore_index=-1)
    found = lessons.DensePictures(method, batch, Job(), torch.device("cpu"))._loss(scores, labels)
    assert found.item() == pytest.approx(expected.item(), 1e-5)


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch, caplog):
    state, job = torch.get_rng_state(), Job(device="cpu", checkpoint=tmp_path / "state")
    whole = TEMPCNN.fit(BATCH, Job(device="cpu"))
    assert (whole.decide(SERIES) == LABELS).mean() > 0.95 and torch.equal(state, torch.get_rng_state())
    attempt, steps = lessons.Rows.attempt, []

    def interrupted(self, network, step):
        steps.append(step)
        if len(steps) == 30:
            raise KeyboardInterrupt
        return attempt(self, network, step)

    monkeypatch.setattr(checkpoint, "PERIOD_S", 0)
    monkeypatch.setattr(lessons.Rows, "attempt", interrupted)
    with pytest.raises(KeyboardInterrupt):
        TEMPCNN.fit(BATCH, job)
    resumed = TEMPCNN.fit(BATCH, job)
    assert steps == [*range(30), *range(29, 45)] and resumed.curve == whole.curve
    assert all(np.array_equal(array, resumed.arrays[name]) for name, array in whole.arrays.items())
    TEMPCNN.changed(rate=1e-3, epochs=0.2).fit(BATCH, job)
    assert steps[46:] == [0, 1] and "starts afresh" in caplog.text


def test_the_schedule_fits_the_time_limit(monkeypatch):
    clock, rates, rate_at = iter(np.arange(0, 1e4, 0.25)), [], loop.rate_at
    monkeypatch.setattr(loop.time, "monotonic", lambda: next(clock))
    monkeypatch.setattr(loop, "rate_at", lambda *given: rates.append(rate_at(*given)) or rates[-1])
    TEMPCNN.changed(epochs=1e5).fit(BATCH, Job(seconds=20))
    assert 19 <= next(clock) <= 22 and rates[-1] < max(rates) / 100


def test_divergence_is_an_error_not_a_model():
    with pytest.raises(InputError, match="diverged"):
        wild = TEMPCNN.changed(optimizer="sgd", schedule="constant", rate=10, decay=10)
        wild.fit(BATCH, Job())


def test_weights_from_a_file_the_hub_or_nowhere(tmp_path, monkeypatch, caplog):
    import safetensors.torch
    import timm

    weights = timm.create_model("resnet10t").state_dict()
    safetensors.torch.save_file(weights, tmp_path / "w.safetensors")
    method = NETWORKS["resnet"](backbone="resnet10t", weights=str(tmp_path / "w.safetensors"))
    assert torch.equal(
        method.build(5, 2, True)[1].encoder.layer2[0].conv1.weight, weights["layer2.0.conv1.weight"]
    )
    with pytest.raises(InputError, match="does not hold timm's weights for resnet18"):
        method.changed(backbone="resnet18").build(5, 2, True)

    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", offline)
    method.changed(weights="auto").build(3, 2, True)
    assert "from scratch" in caplog.text
    with pytest.raises(InputError, match="weights=PATH"):
        method.changed(weights="imagenet").build(3, 2, True)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="No CUDA device.")
def test_a_network_from_a_gpu_runs_the_same_on_a_cpu():
    net = TEMPCNN.fit(BATCH, Job(device="cuda"))
    assert (net.decide(SERIES) == LABELS).mean() > 0.95
    assert np.abs(net.probabilities(SERIES) - net.on("cpu").probabilities(SERIES)).max() < 0.01
