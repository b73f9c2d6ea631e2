import { api, batch, deployment, type Python, python } from 'troupe-serve';

interface Model {
  predict(images: number[][]): number[];
}

class Digits {
  #model!: Python<Model>;

  async setup(): Promise<void> {
    this.#model = await python<Model>('./models.py:Digits');
  }

  predict = api(batch({ maxSize: 32 }, (images: number[][]) => this.#model.predict(images)));
}

export default deployment(Digits).bind();
