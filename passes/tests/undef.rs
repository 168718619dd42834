//! No pass that requires SSA form sees `undef`.

use std::ops::ControlFlow;

use imp_ir::{Form, Function, Module, Op};
use imp_passes::{Change, Pass, PassEvent, Pipeline, PipelineOptions};

fn add_undef(func: &mut Function) -> Change {
    let inst = func[func.entry()].insts[0];
    func[inst].replace(Op::Undef, &[]);
    Change::Instructions
}

fn add_undef_to_main(module: &mut Module) -> bool {
    let main = module.main().unwrap();
    add_undef(&mut module.funcs[main]) != Change::None
}

#[test]
fn undef_from_a_custom_pass_is_replaced_as_a_change_of_the_next_ssa_pass() {
    let producers = [
        Pass::function("add-undef", |func, _| add_undef(func), ""),
        Pass::module("add-undef", add_undef_to_main, ""),
    ];
    let consumers = [
        Pass::named("unswitch").unwrap().clone(),
        Pass::named("inline").unwrap().clone(),
        Pass::module("inspect", |_| false, "").needs(Form::Ssa),
    ];
    for producer in &producers {
        for consumer in &consumers {
            let text = "fun @main(n: int) {\nentry:\nx = n + 1\nreturn\n}";
            let mut module = imp_ir::text::parse(text).unwrap();
            let mut changing_passes = Vec::new();
            let mut observe_pass = |event: PassEvent| {
                if event.changed {
                    changing_passes.push(event.pass.name);
                }
                ControlFlow::Continue(())
            };
            let options =
                PipelineOptions { verify: true, remarks: false, observer: Some(&mut observe_pass) };
            let gvn = Pass::named("gvn").unwrap().clone();
            let pipeline = Pipeline::of([gvn, producer.clone().run_once(), consumer.clone()]);
            pipeline.run(&mut module, options).unwrap();
            assert_eq!(changing_passes, ["ssa", "add-undef", consumer.name]);
            assert!(!module.to_string().contains("undef"), "{module}");
        }
    }
}
