export default {
  rootDir: '..',
  testMatch: ['<rootDir>/{test,sample}/**/*.spec.ts'],
  modulePathIgnorePatterns: ['<rootDir>/(dist|bench|test/nest11)/', '/\\.build/'],
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: {
    // Fastify's middleware plugin requires an ESM-only release, which jest cannot load before Node 24.
    '^path-to-regexp$': '<rootDir>/node_modules/path-to-regexp/dist/index.js',
    '^nest-mcp-server$': '<rootDir>/lib/index.ts',
    '^nest-mcp-server/(\\w+)$': '<rootDir>/lib/$1/index.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
  transform: { '\\.ts$': ['ts-jest', { useESM: true, tsconfig: '<rootDir>/test/tsconfig.json' }] },
  testTimeout: 30_000,
};
