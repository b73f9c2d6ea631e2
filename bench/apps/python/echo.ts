import { api, deployment, io, type Python, python, type Tensor } from 'troupe-serve';

interface Echo {
  echo(value: unknown): unknown;
}

interface Pool {
  means(images: Tensor<'float32'>): Tensor<'float32'>;
}

class Models {
  #echo!: Python<Echo>;
  #pool!: Python<Pool>;

  async setup(): Promise<void> {
    this.#echo = await python<Echo>('./models.py:Echo');
    this.#pool = await python<Pool>('./models.py:Pool');
  }

  echo = api((value: unknown) => this.#echo.echo(value));

  pool = api(
    {
      input: io.fields({ images: io.tensor({ type: 'float32', dims: [-1, 3, 224, 224] }) }),
      output: io.fields({ means: io.tensor({ type: 'float32', dims: [-1, 3] }) }),
    },
    async ({ images }) => ({ means: await this.#pool.means(images) }),
  );
}

export default deployment(Models).bind();
