import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';

const rootDir = fileURLToPath(new URL('..', import.meta.url));

const project = (displayName, options) => ({
  displayName,
  rootDir,
  roots: [`<rootDir>/${displayName}`],
  testMatch: ['**/*.spec.ts'],
  modulePathIgnorePatterns: ['<rootDir>/test/nest11/'],
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: {
    '/(search-paths|lazy)\\.cjs$': '<rootDir>/dist/cjs/utils/$1.cjs',
    '^nest-mcp-server$': '<rootDir>/lib/index.ts',
    '^nest-mcp-server/([\\w-]+)$': '<rootDir>/lib/$1/index.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
  transform: {
    '\\.ts$': ['ts-jest', { useESM: true, tsconfig: '<rootDir>/test/tsconfig.json', ...options }],
  },
});

export default {
  // The sample is built with the compiler plugin. The other tests show that the module needs none.
  projects: [
    project('test'),
    project('sample', { astTransformers: { before: ['<rootDir>/dist/cjs/plugin/index.js'] } }),
  ],
  rootDir,
  // Jest leaves a core idle, which on two cores doubles the time.
  maxWorkers: Math.min(availableParallelism(), 8),
  testTimeout: 30_000,
};
