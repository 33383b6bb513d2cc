export default ({ n }) => `echo ${n}`;
