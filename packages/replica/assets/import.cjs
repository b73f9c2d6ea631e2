// Node.js's own `import()`, for Troupe's programs. They run from V8's code cache, and so have none.
module.exports = (url) => import(url);
