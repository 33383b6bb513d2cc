import "element-plus/dist/index.css";
import ElementPlus from "element-plus";
import { createApp, reactive, ref } from "vue/dist/vue.esm-bundler.js";
import { BLANK } from "./order.js";

const template = `
  <el-form style="width: 400px; margin: 16px">
    <el-form-item label="Name"><el-input v-model="state.text" /></el-form-item>
    <el-form-item><el-checkbox v-model="state.checkbox">Gift wrap</el-checkbox></el-form-item>
    <el-radio-group v-model="state.radio">
      <el-radio value="standard">Standard</el-radio>
      <el-radio value="express">Express</el-radio>
      <el-radio value="drone" disabled>Drone</el-radio>
    </el-radio-group>
    <el-form-item label="Alerts"><el-switch v-model="state.switch" /></el-form-item>
    <el-form-item label="Size">
      <el-select v-model="state.select">
        <el-option label="Small" value="small" />
        <el-option label="Large" value="large" />
      </el-select>
    </el-form-item>
    <el-form-item label="City">
      <el-autocomplete v-model="state.autocomplete" :fetch-suggestions="cities" />
    </el-form-item>
    <el-form-item label="Volume"><el-slider v-model="state.slider" :max="10" /></el-form-item>
    <el-form-item label="Delivery">
      <el-date-picker v-model="state.date" value-format="YYYY-MM-DD" />
    </el-form-item>
    <el-tabs v-model="state.tabs">
      <el-tab-pane label="Details" name="details" />
      <el-tab-pane label="Reviews" name="reviews" />
    </el-tabs>
    <el-dropdown @command="state.menu = $event">
      <el-button>Actions</el-button>
      <template #dropdown>
        <el-dropdown-menu>
          <el-dropdown-item command="rename">Rename</el-dropdown-item>
          <el-dropdown-item command="archive">Archive</el-dropdown-item>
        </el-dropdown-menu>
      </template>
    </el-dropdown>
    <el-button @click="asking = true">Terms</el-button>
    <el-dialog v-model="asking" title="Do you agree?">
      <el-button @click="state.dialog = 'agreed'; asking = false">Agree</el-button>
    </el-dialog>
  </el-form>`;

window.state = reactive({ ...BLANK });
const cities = async (typed) =>
  ["Lima", "Lisbon", "Oslo"].filter((city) => city.startsWith(typed)).map((value) => ({ value }));

createApp({ template, setup: () => ({ state: window.state, asking: ref(false), cities }) })
  .use(ElementPlus)
  .mount("#app");
