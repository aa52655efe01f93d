export { nestAdd } from './nest-add.js';
export { tool } from './tool.js';
