// A preload. This process's wall clock is an hour behind while the file at STEP_CLOCK exists.
import { existsSync } from 'node:fs';

const { now } = Date;
Date.now = () => now() - (existsSync(process.env.STEP_CLOCK) ? 3_600_000 : 0);
