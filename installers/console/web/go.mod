module console-web // Keeps Go tools out of node_modules. There is no Go code here.
