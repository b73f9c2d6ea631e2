"""The classes that Troupe and Ray Serve both serve. They know of neither."""

import json

import numpy as np
from numpy.typing import NDArray


class Echo:
    def echo(self, value: object) -> object:
        return value


class Pool:
    def means(self, images: NDArray[np.float32]) -> NDArray[np.float32]:
        """Reads every value, and gives one for each image and channel."""
        return np.asarray(images.mean(axis=(2, 3)))


class Digits:
    def __init__(self) -> None:
        # Imported here, so that the echo's start and memory are not scikit-learn's.
        from sklearn.datasets import load_digits
        from sklearn.svm import SVC

        images, labels = load_digits(return_X_y=True)
        self.classifier = SVC(gamma=0.001).fit(images[::2], labels[::2])
        self.unseen: list[list[int]] = images[1::2].astype(int).tolist()

    def predict(self, images: list[list[int]]) -> list[int]:
        return self.classifier.predict(images).tolist()


if __name__ == "__main__":
    # What the model says with no server, to check the servers' replies against.
    model = Digits()
    print(json.dumps({"images": model.unseen, "digits": model.predict(model.unseen)}))
