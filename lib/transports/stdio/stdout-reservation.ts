type Write = (text: string, done?: () => void) => boolean;

let protocolWrite: Write | undefined;

/** Sends all that the process prints to stderr from now on, and returns the one way left to stdout. */
export function reserveStdout(): Write {
  if (protocolWrite) return protocolWrite;
  protocolWrite = process.stdout.write.bind(process.stdout);
  process.stdout.write = ((...args: Parameters<typeof process.stderr.write>) =>
    process.stderr.write(...args)) as typeof process.stdout.write;
  return protocolWrite;
}
