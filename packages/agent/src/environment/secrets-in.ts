/** Variables whose values are no secret, and are words that ordinary log lines hold too. */
const WELL_KNOWN_SETTINGS = [
  /^(NODE_ENV|APP_ENV|ENV|ENVIRONMENT|STAGE)$/,
  /^(LOG_LEVEL|LOG_FORMAT|DEBUG|NODE_DEBUG|OTEL_SERVICE_NAME|OTEL_LOG_LEVEL)$/,
  /^(TZ|LANG|LANGUAGE|LC_(ALL|COLLATE|CTYPE|MESSAGES|MONETARY|NUMERIC|TIME)|TERM)$/,
  /^(HOME|PATH|TMPDIR|NODE_PATH|LD_LIBRARY_PATH|XDG_CACHE_HOME|HF_HOME)$/,
  /^(TROUPE_PYTHON|PYTHONPATH|UV_PYTHON|UV_CACHE_DIR)$/,
  /^(AWS_REGION|AWS_DEFAULT_REGION|CUDA_VISIBLE_DEVICES)$/,
];

/** The values among these variables that must not show in a log or in status. */
export function secretsIn(variables: Readonly<Record<string, unknown>>): string[] {
  return Object.entries(variables)
    .filter(([name]) => !WELL_KNOWN_SETTINGS.some((pattern) => pattern.test(name)))
    .map(([, value]) => value)
    .filter((value) => typeof value === 'string');
}
