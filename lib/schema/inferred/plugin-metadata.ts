import { type EmittedSignature, METADATA_SECTION, SIGNATURE } from './signature.js';

type Section = [
  file: Promise<Record<string, Function>>,
  classes: Record<string, Record<string, EmittedSignature>>,
][];

/** Gives each method the signature that the tsc builder would have compiled into it. */
export async function applyPluginMetadata(metadata: Record<string, unknown>): Promise<void> {
  const sections = Object.values(metadata).flatMap(
    (plugin) => (plugin as Record<string, Section | undefined>)[METADATA_SECTION] ?? [],
  );
  for (const [file, classes] of sections) {
    const exported = await file;
    for (const [className, methods] of Object.entries(classes)) {
      for (const [methodName, signature] of Object.entries(methods)) {
        Reflect.defineMetadata(SIGNATURE, signature, exported[className]!.prototype, methodName);
      }
    }
  }
}
