/** Where Node looks for this package's peers. Only a CommonJS file is told, and in a bundle there are none. */
export = { paths: (module.paths ?? []) as string[] };
