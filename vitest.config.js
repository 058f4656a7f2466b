import { defineConfig } from 'vitest/config';

const clusterTests = '**/*.cluster.test.ts';
const systemTests = '**/*.system.test.ts';
const deployedTests = '**/*.deployed.test.ts';
const exclude = ['**/node_modules/**', '**/dist/**', '.nx/**'];

export default defineConfig({
  ssr: { resolve: { conditions: ['@belay/source'] } },
  test: {
    // Time-outs only catch a hang: no test asserts a speed.
    testTimeout: 90_000,
    hookTimeout: 600_000,
    maxWorkers: 3,
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['**/*.test.ts'],
          exclude: [...exclude, clusterTests, systemTests, deployedTests],
          // Loading the packages afresh for each file costs as much as the tests. None of these mocks a module.
          isolate: false,
        },
      },
      {
        extends: true,
        test: {
          name: 'cluster',
          include: [clusterTests],
          exclude,
          globalSetup: 'e2e/src/harness/shared-cluster.fixture.ts',
        },
      },
      {
        extends: true,
        test: {
          name: 'system',
          include: [systemTests],
          exclude,
          globalSetup: 'e2e/src/harness/shared-cluster.fixture.ts',
          testTimeout: 600_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'deployed',
          include: [deployedTests],
          exclude,
          globalSetup: 'e2e/src/tests/deployed/installation.fixture.ts',
          testTimeout: 600_000,
        },
      },
    ],
  },
});
