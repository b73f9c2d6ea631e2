"""A plain class, which app.ts serves. List the packages that it imports in requirements.txt."""

import re


class Sentiment:
    def __init__(self) -> None:
        # Runs once in each replica. Load your own model here.
        self.weights = {"good": 1, "great": 2, "bad": -1, "awful": -2}

    def score(self, texts: list[str]) -> list[int]:
        return [
            sum(self.weights.get(word, 0) for word in re.findall(r"\w+", text.lower()))
            for text in texts
        ]
