import { api, batch, deployment, type Python, python } from 'troupe-serve';
import { z } from 'zod';

/** What is called of the class in model.py. */
interface Classifier {
  predict(images: number[][]): number[];
}

// Checked before it joins a batch, so that a bad image fails only its own request.
const Image = z.object({ pixels: z.array(z.number().min(0).max(16)).length(64) });

class Digits {
  #classifier!: Python<Classifier>;

  async setup(): Promise<void> {
    this.#classifier = await python<Classifier>('./model.py:Classifier', {
      kwargs: { gamma: 0.001 },
    });
  }

  classify = api(
    {
      input: Image,
      output: z.object({ digit: z.int() }),
      description: 'Reads a handwritten digit from 8 rows of 8 pixels, each from 0 to 16.',
    },
    batch({ maxSize: 32 }, async (images: z.infer<typeof Image>[]) => {
      const digits = await this.#classifier.predict(images.map(({ pixels }) => pixels));
      return digits.map((digit) => ({ digit }));
    }),
  );
}

export default deployment(Digits).bind();
