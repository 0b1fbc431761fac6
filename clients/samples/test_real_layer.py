"""Runs the real-layer sample as a user would. HIPSPARSELT_LIBRARY names the library."""

import os
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import real_layer
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError
from safetensors.numpy import save_file


def run(*arguments):
    return subprocess.run([sys.executable, real_layer.__file__, *arguments], capture_output=True, text=True)


@pytest.fixture
def weights(tmp_path):
    random = np.random.default_rng(1)
    tensors = {
        "up.weight": random.standard_normal((50, 72)).astype(ml_dtypes.bfloat16),
        "mlp.c_fc.weight": random.standard_normal((72, 50), np.float32),
        "mlp.c_fc.bias": random.standard_normal(50, np.float32),
    }
    path = tmp_path / "weights.safetensors"
    save_file(tensors, path)
    return str(path)


def test_gpt2_from_the_hub():
    try:
        hf_hub_download("openai-community/gpt2", "config.json")
    except LocalEntryNotFoundError:
        if "CI" in os.environ:
            raise
        pytest.skip("Hugging Face cannot be reached")
    result = run()
    assert result.returncode == 0, result.stderr
    assert "3072 outputs, 768 inputs" in result.stdout
    assert "Agrees with NumPy" in result.stdout


@pytest.mark.parametrize(("layer", "data_type"), [("up", "bf16"), ("mlp.c_fc", "f16")])
def test_local_file(weights, layer, data_type):
    result = run("--weights", weights, "--layer", layer, "--type", data_type, "--tokens", "3")
    assert result.returncode == 0, result.stderr
    assert "50 outputs, 72 inputs" in result.stdout
    assert "Agrees with NumPy" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--layer", "down"], "has no down.weight"),
        (["--layer", "up", "--layout", "in-out"], "K is 50"),
        (["--layer", "mlp.c_fc", "--layout", "out-in"], "72 outputs but 50 biases"),
    ],
)
def test_bad_input_names_its_cause(weights, arguments, cause):
    result = run("--weights", weights, *arguments)
    assert result.returncode == 1
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


def test_a_wrong_result_is_noticed(weights):
    layer = real_layer.load_layer(weights, "up", False, np.dtype(np.float16))
    x = np.ones((2, 72), np.float16)
    pruned = real_layer.prune_with_numpy(layer.weight)
    y = (x @ pruned.T).astype(np.float16)
    real_layer.verify(layer, x, pruned, y)
    with pytest.raises(RuntimeError, match="pruned weight differs"):
        real_layer.verify(layer, x, layer.weight, y)
    y[1, 7] += 0.05
    with pytest.raises(RuntimeError, match="1 of 100"):
        real_layer.verify(layer, x, pruned, y)
