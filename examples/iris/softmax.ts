const STEPS = 500;
const LEARNING_RATE = 0.5;

export type Classifier = (features: number[]) => { label: string; probability: number };

/** Softmax regression by gradient descent. It starts from zeros, so every replica learns the same. */
export function train(samples: number[][], labels: string[]): Classifier {
  const classes = [...new Set(labels)];
  const standardize = standardizer(samples);
  const inputs = samples.map(standardize);
  let weights = classes.map(() => inputs[0].map(() => 0));

  function probabilities(input: number[]): number[] {
    const scores = weights.map((row) => sum(row.map((weight, at) => weight * input[at])));
    const odds = scores.map((score) => Math.exp(score - Math.max(...scores)));
    return odds.map((each) => each / sum(odds));
  }

  for (let step = 0; step < STEPS; step++) {
    const predicted = inputs.map(probabilities);
    weights = weights.map((row, kind) => {
      const errors = predicted.map((each, at) => each[kind] - Number(labels[at] === classes[kind]));
      const slope = (feature: number): number =>
        mean(errors.map((error, at) => error * inputs[at][feature]));
      return row.map((weight, feature) => weight - LEARNING_RATE * slope(feature));
    });
  }

  return (features) => {
    const each = probabilities(standardize(features));
    const probability = Math.max(...each);
    return { label: classes[each.indexOf(probability)], probability };
  };
}

/** Scales each feature to mean 0 and deviation 1, and adds a constant 1 for the bias. */
function standardizer(samples: number[][]): (features: number[]) => number[] {
  const columns = samples[0].map((_, at) => samples.map((sample) => sample[at]));
  const means = columns.map(mean);
  const deviations = columns.map((column, at) =>
    Math.sqrt(mean(column.map((value) => (value - means[at]) ** 2))),
  );
  return (features) => [1, ...features.map((value, at) => (value - means[at]) / deviations[at])];
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
const mean = (values: number[]): number => sum(values) / values.length;
