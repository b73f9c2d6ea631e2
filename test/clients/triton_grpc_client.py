"""Calls a cluster with tritonclient.grpc. Usage: triton_grpc_client.py <host:port> <check>"""

import json
import queue
import sys

import numpy as np
import tritonclient.grpc as triton
from google.protobuf.descriptor import Descriptor
from tritonclient.grpc import service_pb2
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

address, check = sys.argv[1:]
client = triton.InferenceServerClient(address, channel_args=[("grpc.enable_http_proxy", 0)])


def inputs_of(arrays: dict[str, np.ndarray]) -> list[triton.InferInput]:
    inputs = []
    for name, array in arrays.items():
        tensor = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
        tensor.set_data_from_numpy(array)
        inputs.append(tensor)
    return inputs


def text(sentence: str) -> list[triton.InferInput]:
    return inputs_of({"text": np.array([sentence], dtype=object)})


def metadata() -> None:
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready("split") and not client.is_model_ready("missing")
    assert client.get_server_metadata().name == "troupe"
    pixels = client.get_model_metadata("nearest").inputs[0]
    assert (pixels.name, pixels.datatype, list(pixels.shape)) == ("pixels", "FP32", [-1, 3])


def infer() -> None:
    arrays = {
        "bool": np.array([True, False, True]),
        "string": np.array([["日本".encode(), b""]], "O"),
    }
    for name in "uint8 uint16 uint32 uint64 int8 int16 int32 int64".split():
        arrays[name] = np.array([[np.iinfo(name).min, np.iinfo(name).max]], dtype=name)
    for name in ["float16", "float32", "float64"]:
        arrays[name] = np.array([np.finfo(name).tiny, np.nan, -np.inf], dtype=name)
    for algorithm in [None, "gzip", "deflate"]:
        result = client.infer("everyType", inputs_of(arrays), compression_algorithm=algorithm)
        for name, sent in arrays.items():
            np.testing.assert_array_equal(result.as_numpy(name), sent, err_msg=name, strict=True)
    try:
        client.infer("split", text("one"))
    except InferenceServerException as error:
        assert "ModelStreamInfer" in error.message(), error
    else:
        raise AssertionError("a decoupled model answered a unary call")


def stream() -> None:
    responses: queue.Queue = queue.Queue()
    client.start_stream(lambda result, error: responses.put(error or result))

    def take() -> object:
        result = responses.get(timeout=30)
        if isinstance(result, Exception):
            return result.message()
        response, word = result.get_response(), result.as_numpy("word")
        is_final = response.parameters["triton_final_response"].bool_param
        return response.id, None if word is None else word[0].decode(), is_final

    client.async_stream_infer("split", text("one !"), request_id="a")
    assert [take(), take()] == [("a", "one", False), "No shouting."]
    client.async_stream_infer(
        "split", text("héllo again"), request_id="b", enable_empty_final_response=True
    )
    client.stop_stream()
    expected = [("b", "héllo", False), ("b", "again", False), ("b", None, True)]
    assert [take(), take(), take()] == expected and responses.empty()


def fields_of(message: Descriptor) -> dict[str, list[object]]:
    found = {
        field.full_name: [field.number, field.type, field.is_repeated] for field in message.fields
    }
    for nested in message.nested_types:
        found |= fields_of(nested)
    return found


def descriptors() -> None:
    """Prints the number, type and repetition of every field that Triton has."""
    found: dict[str, list[object]] = {}
    for message in service_pb2.DESCRIPTOR.message_types_by_name.values():
        found |= fields_of(message)
    print(json.dumps(found))
    sys.exit()


{"metadata": metadata, "infer": infer, "stream": stream, "descriptors": descriptors}[check]()
print("ok")
