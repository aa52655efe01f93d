import { afterEach, expect, it, jest } from '@jest/globals';
import { UseGuards } from '@nestjs/common';
import { GuardsContextCreator } from '@nestjs/core/guards/guards-context-creator.js';
import { ApplicationConfig } from '@nestjs/core';
import { defaultMetadataStorage } from 'class-transformer/cjs/storage.js';
import { getMetadataStorage } from 'class-validator';
import { Tool } from 'nest-mcp-server';
import { afterThisTest, bootError } from './support/app.js';

class Deny {
  canActivate() {
    return false;
  }
}

class Tools {
  @Tool() @UseGuards(Deny) guarded() {}
}

afterEach(() => void jest.restoreAllMocks());

it('stops the boot where Nest has lost a member that the module uses', async () => {
  const { getGlobalRequestPipes } = ApplicationConfig.prototype;
  afterThisTest(() => Object.assign(ApplicationConfig.prototype, { getGlobalRequestPipes }));
  Object.assign(ApplicationConfig.prototype, { getGlobalRequestPipes: undefined });
  expect(await bootError({})).toContain(
    'cannot inspect this version of Nest (ApplicationConfig.getGlobalRequestPipes)',
  );
});

it('stops the boot where Nest would silently skip a guard', async () => {
  jest.spyOn(GuardsContextCreator.prototype, 'getInstanceByMetatype').mockReturnValue(undefined);
  expect(await bootError({ providers: [Tools] })).toContain('a guard of Tools.guarded was not found');
});

it.each([
  ['class-validator', getMetadataStorage(), 'addValidationMetadata'],
  ['class-transformer', defaultMetadataStorage, 'addExcludeMetadata'],
])('stops the boot where %s keeps its decorators elsewhere', async (library, storage, method) => {
  jest.spyOn(storage, method).mockImplementation(() => {});
  expect(await bootError({})).toContain(`cannot inspect the decorators of ${library}`);
});
