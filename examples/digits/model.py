"""A classifier of handwritten digits. It is plain Python, and imports nothing of Troupe's."""

from sklearn.datasets import load_digits
from sklearn.svm import SVC


class Classifier:
    def __init__(self, gamma: float) -> None:
        images, labels = load_digits(return_X_y=True)
        # Every other image is kept out of training, to try the model on.
        self._model = SVC(gamma=gamma).fit(images[::2], labels[::2])

    def predict(self, images: list[list[float]]) -> list[int]:
        """Gives one digit for each image of 64 pixels."""
        return self._model.predict(images).tolist()
