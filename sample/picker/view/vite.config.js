import { viteSingleFile } from 'vite-plugin-singlefile';

export default {
  // A host gets one document, so the scripts and styles go inside it.
  plugins: [viteSingleFile()],
  build: { outDir: '../../../dist/views', emptyOutDir: true },
  // A host's frame has an origin of its own.
  server: { cors: true },
};
