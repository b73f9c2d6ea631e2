"""Calls a running cluster with tritonclient. Usage: triton_client.py <host:port> <check>"""

import sys

import numpy as np
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

address, check = sys.argv[1:]
client = triton.InferenceServerClient(address)


def every_type():
    arrays = {
        # Three bytes come first, so that the wider tensors after them are unaligned.
        "bool": np.array([True, False, True]),
        "string": np.array([["héllo", ""], ['"', "日本"]], dtype=object),
    }
    for name in "uint8 uint16 uint32 uint64 int8 int16 int32 int64".split():
        limits = np.iinfo(name)
        arrays[name] = np.array([[limits.min, 1, limits.max]], dtype=name)
    for name in ["float16", "float32", "float64"]:
        limits = np.finfo(name)
        values = [[limits.min, limits.tiny, 0.1], [np.nan, np.inf, -np.inf]]
        arrays[name] = np.array(values, dtype=name)
    return arrays


def inputs_of(arrays, is_binary):
    inputs = []
    for index, (name, array) in enumerate(arrays.items()):
        tensor = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
        tensor.set_data_from_numpy(array, binary_data=is_binary(index))
        inputs.append(tensor)
    return inputs


def round_trip(is_binary, list_outputs=True, **options):
    arrays = every_type()
    outputs = [
        triton.InferRequestedOutput(name, binary_data=is_binary(index))
        for index, name in enumerate(arrays)
    ]
    result = client.infer(
        "everyType",
        inputs_of(arrays, is_binary),
        outputs=outputs if list_outputs else None,
        request_id="seven",
        **options,
    )
    assert result.get_response()["id"] == "seven"
    for index, (name, sent) in enumerate(arrays.items()):
        assert ("data" not in result.get_output(name)) == is_binary(index), name
        received = result.as_numpy(name)
        if name == "string" and is_binary(index):
            received = np.vectorize(bytes.decode, otypes=[object])(received)
        np.testing.assert_array_equal(received, sent, err_msg=name, strict=True)


def metadata():
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready("nearest") and client.is_model_ready("palette.nearest", "1")
    assert not client.is_model_ready("missing")
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    pixels = client.get_model_metadata("nearest")["inputs"][0]
    assert pixels == {"name": "pixels", "datatype": "FP32", "shape": [-1, 3]}, pixels


def compression():
    for algorithm in ["gzip", "deflate"]:
        for binary in [True, False]:
            round_trip(
                lambda _, binary=binary: binary,
                request_compression_algorithm=algorithm,
                response_compression_algorithm=algorithm,
            )


def errors():
    pixels = np.zeros((1, 3), dtype="float32")
    for arrays, status, cause in [
        ({"pixels": pixels}, "400", 'Missing input: "k"'),
        ({"pixels": pixels, "k": np.array([9], dtype="int32")}, "422", "k must be from 1 to 5"),
    ]:
        try:
            client.infer("nearest", inputs_of(arrays, lambda _: True))
        except InferenceServerException as error:
            assert error.status() == status and cause in error.message(), error
        else:
            raise AssertionError(f"no error for: {cause}")


{
    "metadata": metadata,
    "json": lambda: round_trip(lambda _: False),
    "binary": lambda: round_trip(lambda _: True, list_outputs=False),
    "mixed": lambda: round_trip(lambda index: index % 2 == 0),
    "compression": compression,
    "errors": errors,
}[check]()
print("ok")
